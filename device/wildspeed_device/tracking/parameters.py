"""The tracker's parameters, each with its source. docs/accuracy.md says how to score a change.

Sources:
    fact     follows from animals, cameras or the method
    budget   bounds time or memory
    drawn    chosen on the rendered benchmarks
    real     chosen on the labelled real cards
Weights are fitted by `device.training`: the detector's, and the track score's. A pair of values is
indexed by the truth value that its comment names.
"""

# Frames and blocks.
MOST_WORKING_PIXELS = 350_000  # budget
LONGEST_GAP_S = 20.0  # fact: trail cameras retrigger well within this; a longer gap ends a visit
MOST_HELD_BYTES = 64_000_000, 12_000_000  # budget; by whether the source is a field unit
MOST_HELD_BLOCKS = 8  # budget
BLOCK_FRAMES, BLOCK_S = 30, 2.5  # drawn: a block ends when it has both, and other references
SCENE_CUT_RATIO = 2.0  # real: of the change between two videos to that within the first
KEPT_REFERENCES = 10  # budget
LEAST_REFERENCE_LIKENESS = 0.3  # real: a correlation; below it, the light or the view is another

# Detection. Logits are the detector's log odds of an animal.
LEAST_PROPOSAL_LOGIT, LEAST_CROP_LOGIT = -1.2, -2.5  # budget
LEAST_PREDICTED_LOGIT = -3.0  # budget: of the proposal network, where an animal is predicted
PROPOSAL_WEIGHT = 1.5  # real: of its logit, beside that of the crop
STILL_WEIGHT = 0.7  # real: of what its logit of having moved lacks of being sure
WHOLE_LOGIT = 2.5  # real: the most by which a part can look surer than its animal
SAME_LOOK_OVERLAP = 0.4  # drawn
LEAST_LOGIT = -1.0  # drawn
REFINED_LOGIT = 0.0  # budget: a detection above this gets two more looks
UNREFINED_STEP_S = 0.12  # budget: unless it is being followed in frames this close
SOUGHT_LOGIT = 1.5  # budget: a tracklet below this is not sought, though it may be matched
SURE_LOGIT, MOST_LOGIT = 2.5, 6.0  # fact: 92%, and as sure as matters
LEAST_GIVEN_CONFIDENCE = 0.2  # fact: MegaDetector's usual threshold, for the user's own boxes
MOST_ANIMALS = 40  # budget
MOST_EMPTY_LOOKS = 2  # budget
MOST_RECROPS = 2  # budget
MOST_MISALIGNMENT = 0.25  # fact: of a crop, in animal sizes; most training crops are within it
DUPLICATE_OVERLAP = 0.6, 0.8  # drawn: of the smaller box; by whether both are sure

# Motion. Metres become pixels through the animal's size and the frame's.
USUAL_BODY_SIZE_M, USUAL_VIEW_WIDTH_M = 0.35, 4.0  # fact: a fox, at 5 m through a 43° lens
FORESHORTENING = 0.4  # fact: a metre along the view against one across it, from a low camera
WALKING_SPEED_M_S = 0.5  # fact: expected of an animal that was seen once
FIRST_SPEED_M_S, MOST_FIRST_STEP_M = 1.5, 2.0  # drawn: the spread about that
STRAYING_M_S, MOST_STRAYING_M = 0.3, 0.8  # drawn: the spread about a known velocity
JITTER_SIZES = 0.35, 0.22  # drawn: the spread of a detection, across and down
GATE_SPREADS = 5.0  # budget
LONGEST_PREDICTION_S = 3.0  # drawn
VELOCITY_MEMORY_S, APPEARANCE_MEMORY_S, CROWD_MEMORY_S = 0.7, 1.2, 1.4  # drawn
FOLLOWER_SIZES = 2.5  # drawn: after a gap, an animal this far behind is another

# Association. Gains and costs are deviances.
MATCH_GAIN, MATCH_GAIN_PER_LOGIT = 5.5, 1.3  # drawn
BIRTH_COST, MOST_BIRTH_COST = 3.0, 5.0  # real: of a new animal one step inside the frame; at most
EXIT_COST = 10.0  # drawn: of matching, in company, an animal that is due to be out of the frame
STEADY_SHARE, STEADY_GAIN = 0.1, 3.0  # drawn: the spread of a steady step, and its claim
PART_COST = 5.0  # real: of continuing what has only been seen as part of another
BACKWARDS_COST = 4.0  # drawn: of a step against the way that it faces
HEIGHT_LOG_SPREAD = 0.25, 0.45  # drawn; by whether the frame's edge cuts it
SHADE_SPREAD_LEVELS = 35.0  # drawn
ALIKE_HEIGHT_RATIO = 1.3  # fact: adults of one species
MERGED_OVERLAP = 0.2  # drawn

# A tracklet's life.
LONGEST_HIDDEN_S = 4.0  # drawn
MOST_FRAMES_SOUGHT = 4  # budget: after it was last seen
LONGEST_PASSAGE_S, MOST_PASSAGE_FRAMES = 600.0, 10_000  # budget
# Between the frames of a video that are searched whole; by whether something is being followed.
SEARCH_INTERVAL_S = 0.095, 0.29  # budget
EMPTY_INTERVAL_S = 0.31  # budget: between two empty frames this near, none is searched

# Which tracklets count. Scores are the track score's log odds.
ADDED_SCORE = 1.4  # real: real animals are less like the drawn ones than those are like each other
STIRRED_LOGIT = 1.0  # real: every labelled animal passes 2 in some frame
PLAIN_SCORE = 4.0  # fact: 98%
# Within this time of a plain animal, a lesser one needs a share of its score (half as much
# if it lasts that long), or its own journey.
RIVAL_S, RIVAL_SHARE, OWN_JOURNEY_SIZES = 8.0, 0.5, 2.5  # drawn
BRIEF_S = 0.5  # drawn: a parting tail is seen for less than this
FRAGMENT_SIZES = 3.0  # real: a brief tracklet this near the end of a better one is the same animal

# Which positions are used.
LEAST_SHARE_IN_VIEW = 0.7  # real
DOUBTFUL_LOGIT, DOUBTFUL_DROP = 2.0, 4.0  # drawn: below both this and its track's best less this
HEADING_WIDTHS = 0.4  # fact: a move of this share of its box shows which way it heads
HEADWARD_SE = 0.8  # real, where drawn scenes give 0.5: a point moves by this many errors
INDEPENDENT_SHARE = 0.45  # drawn: of the detector's error; the rest is the same in every frame
MERGED_ERROR_FACTOR, FOOTLESS_ERROR_FACTOR = 2.0, 3.0  # drawn
CUT_SE_OF_BOX = 0.08  # drawn: added to the errors of an animal at the frame's edge
USUAL_OUTLINE_CHANGE = 0.12  # fact: a walking body's box changes by about this share
# To the log odds of hidden feet is added a weight times the log of the ground point's usual error,
# over this share of the animal's size plus pixels. London's foxes in cover only just pass.
IN_COVER_WEIGHT, IN_COVER_SE = 4.0, (0.047, 100.0)  # real
TURNED_LOGIT = 5.0  # real: a detection this sure is whole, whatever the shape of its box
# A position is too vague with an error over this many sizes, and this many times its track's best.
VAGUE_SE_SIZES, MOST_ERROR_RATIO = 0.35, 3.0  # real
