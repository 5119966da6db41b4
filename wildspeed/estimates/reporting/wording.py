"""The methods paragraph of a report: what was done to these data, with its references."""

from collections.abc import Iterator

from wildspeed import __version__
from wildspeed.estimates.analysis.results import SurveyEstimate
from wildspeed.estimates.distance.results import DistanceEstimate
from wildspeed.estimates.models.activity import Activity
from wildspeed.estimates.models.cluster_bootstrap import MIN_SITES
from wildspeed.estimates.models.detection import ENTRY, Cut, Detection
from wildspeed.estimates.models.speed_distributions import HARMONIC, proper_name

REFERENCES = {
    "Goodman 1960": "Goodman LA (1960) On the exact variance of products. Journal of the American "
    "Statistical Association 55: 708–713.",
    "Howe et al. 2017": "Howe EJ, Buckland ST, Després-Einspenner M-L, Kühl HS (2017) Distance "
    "sampling with camera traps. Methods in Ecology and Evolution 8: 1558–1565.",
    "Howe et al. 2019": "Howe EJ, Buckland ST, Després-Einspenner M-L, Kühl HS (2019) Model "
    "selection with overdispersed distance sampling data. Methods in Ecology and Evolution 10: "
    "38–47.",
    "Rowcliffe et al. 2008": "Rowcliffe JM, Field J, Turvey ST, Carbone C (2008) Estimating animal "
    "density using camera traps without the need for individual recognition. Journal of Applied "
    "Ecology 45: 1228–1236.",
    "Rowcliffe et al. 2011": "Rowcliffe JM, Carbone C, Jansen PA, Kays R, Kranstauber B (2011) "
    "Quantifying the sensitivity of camera traps: an adapted distance sampling approach. Methods "
    "in Ecology and Evolution 2: 464–476.",
    "Rowcliffe et al. 2014": "Rowcliffe JM, Kays R, Kranstauber B, Carbone C, Jansen PA (2014) "
    "Quantifying levels of animal activity using camera trap data. Methods in Ecology and "
    "Evolution 5: 1170–1179.",
    "Rowcliffe et al. 2016": "Rowcliffe JM, Jansen PA, Kays R, Kranstauber B, Carbone C (2016) "
    "Wildlife speed cameras: measuring animal travel speed and day range using camera traps. "
    "Remote Sensing in Ecology and Conservation. doi:10.1002/rse2.17",
    "Vazquez et al. 2019": "Vazquez C, Rowcliffe JM, Spoelstra K, Jansen PA (2019) Comparing diel "
    "activity patterns of wildlife across latitudes and seasons: time transformations using day "
    "length. Methods in Ecology and Evolution 10: 2057–2066.",
}


def methods_paragraph(result: SurveyEstimate, distance: DistanceEstimate | None = None) -> str:
    sentences = [*_speed_sentences(result), *_activity_sentences(result)]
    if any(each.day_range for each in result):
        sentences.append(
            "Day range is the product of speed and activity level, with the standard error of a "
            "product (Goodman 1960), plus their covariance where sites were resampled."
        )
    sentences += [*_density_sentences(result), *_choice_sentences(result)]
    sentences += _distance_sentences(distance) if distance and distance.densities else []
    seed = (distance.shared_settings if distance else result.settings).seed
    replicates = (
        f", with {result.settings.replicates} bootstrap replicates and" if result else " with"
    )
    sentences.append(
        "Intervals are 95% t intervals on the log scale. The analysis used wildspeed "
        f"{__version__}{replicates} seed {seed}."
    )
    return " ".join(sentences)


def references(paragraph: str) -> list[str]:
    return [reference for cited, reference in REFERENCES.items() if cited in paragraph]


def _speed_sentences(result: SurveyEstimate) -> Iterator[str]:
    settings, speeds = result.settings, [each.speed for each in result if each.speed]
    if not speeds:
        return
    name = proper_name(settings.distribution)
    method = f"fitting a size-biased {name} distribution by maximum likelihood"
    yield (
        f"Mean travel speed was estimated from {sum(speed.n for speed in speeds):,} passages by "
        f"{'their harmonic mean' if settings.distribution == HARMONIC else method}, which allows "
        "for faster animals meeting cameras more often (Rowcliffe et al. 2016). Only "
        f"speeds between {settings.min_speed_m_s:g} and {settings.max_speed_m_s:g} m/s were used."
    )
    if any(speed.weights is not None for speed in speeds):
        yield (
            "The variance of each speed's stated error was taken out of the spread of log speeds, "
            "and speeds with errors of over 50% were given less weight."
        )
    reasons = set(result.left_out["reason"])
    kinds = {
        "reaction": "reactions to the camera",
        "baited": "passages at baited cameras",
        "on a trail": "passages on trails",
        "rough or poor calibration": "rough or poor calibrations",
    }
    if excluded := [words for reason, words in kinds.items() if reason in reasons]:
        yield f"Speeds from {' and '.join(excluded)} were excluded."
    if any(each.site_intervals for each in result):
        yield (
            f"For species seen at {MIN_SITES} sites or more, uncertainty comes from a bootstrap "
            "that resamples whole sites through speed and activity together, corrected for the "
            "number and sizes of the sites. Otherwise it comes from the Hessian."
        )
    else:
        yield "Standard errors come from the Hessian, and treat passages as independent."
    if any(speed.calibration_cv for speed in speeds):
        yield "They include the error of each camera's calibration."


def _activity_sentences(result: SurveyEstimate) -> Iterator[str]:
    fitted = [each.activity for each in result if isinstance(each.activity, Activity)]
    if fitted:
        clock = "local clock time"
        if result.is_solar:
            clock = "solar time, anchored to average sunrise and sunset (Vazquez et al. 2019)"
        yield (
            f"Activity level was estimated from {sum(activity.n for activity in fitted):,} "
            f"{'individuals' if result.settings.activity_by_individual else 'encounters'}, "
            f"in {clock}, by von Mises kernel density with a bandwidth adjustment of "
            f"{result.settings.adjustment:g} (Rowcliffe et al. 2014). Each bootstrap replicate "
            "chose its own bandwidth."
        )
    if any(activity.weighted for activity in fitted):
        yield "Encounters were weighted for how well each time of day was watched."
    if fitted and (minutes := result.settings.independence_min):
        yield f"An encounter within {minutes:g} min of the last at its camera was left out of it."


def _density_sentences(result: SurveyEstimate) -> Iterator[str]:
    settings, densities = result.settings, [each.density for each in result if each.density]
    if not densities:
        return
    yield "Density comes from the random encounter model (Rowcliffe et al. 2008)."
    zones = [zone for each in densities for zone in (each.radius_m, each.angle_deg)]
    fitted = {zone.model for zone in zones if isinstance(zone, Detection)}
    by_function = any(each.row()["radius_key"] not in (None, ENTRY) for each in result)
    if (models := sorted(fitted - {ENTRY})) and (by_function or ENTRY not in fitted):
        cut = Cut.parse(settings.truncation)
        beyond = (
            f"the farthest {100 * cut.value:g}%"
            if cut.is_share
            else f"those beyond {cut.value:g} m"
        )
        yield (
            f"Its effective radius and angle come from {' or '.join(models)} detection functions"
            f"{'' if settings.key else ', chosen between half-normal and hazard-rate by AIC and'} "
            f"fitted to first positions, with {beyond if cut.value else 'none'} left out "
            "(Rowcliffe et al. 2011). Trap rate was scaled by the "
            f"{'' if settings.scale_by_share else 'square root of the '}share kept."
        )
    if entering := [each.name for each in result if each.row()["radius_key"] == ENTRY]:
        yield (
            f"For {', '.join(entering)}, the zone's mean profile width, r (2 + θ) / π, comes from "
            "the tracks. By Cauchy's formula it is 2 L / (π s), where s is the share of passages "
            "whose lines crossed a stretch of the camera's axis of length L. That stretch began at "
            "the 10th percentile of the n first distances, and held a share n^(−1/5) of them, or "
            "30% if that was more. Its ends were tapered."
        )
    if len(result.strata()):
        yield "Trap rate is the mean of the strata's, weighted by their areas."


def _choice_sentences(result: SurveyEstimate) -> Iterator[str]:
    settings = result.settings
    if settings.start or settings.end:
        yield f"Only {settings.start or 'the first day'} to {settings.end or 'the last'} counted."
    for name, members in settings.pool.items():
        yield f"{' and '.join(members)} were pooled as {name}."
    if settings.unlabelled == "share":
        yield "Encounters with no species were shared among the species in proportion to the rest."
    if settings.drop_calibrations:
        yield (
            f"Speeds and positions from {', '.join(settings.drop_calibrations)} were left out, "
            "and their encounters kept."
        )
    for each in result:
        if each.borrowed:
            yield f"For {each.name}, we took {each.loans_text}, with its error."
    if settings.preset:
        yield f"Choices not stated here follow the R package {settings.preset}."


def _distance_sentences(distance: DistanceEstimate) -> Iterator[str]:
    settings = distance.settings
    yield "Camera-trap distance sampling (Howe et al. 2017) took each camera as a point transect."
    if distance.analysis:
        yield (
            f"Each animal's distance was taken every {settings.snapshot_s:g} s from its track, "
            "which was followed through the gaps between bursts. An encounter with no track "
            "counted as the mean of those with one."
        )
    if any(each.by_qaic for each in distance):
        yield "Detection functions were chosen by QAIC, in two steps (Howe et al. 2019)."
    for each in distance:
        sample, activity = each.function.sample, each.transects.activity
        errors = "the delta method and the variance of encounter rate between cameras"
        if each.interval == "bootstrap":
            errors = f"{settings.replicates} bootstrap replicates over cameras"
        yield (
            f"For {each.transects.species}, a {each.function.model.name} function was fitted to "
            f"{sample.n:,} {'exact' if sample.cells.whole else 'binned'} distances from "
            f"{sample.left:.3g} to {sample.right:.3g} m, with "
            f"{f'an activity level of {activity.value:.3f}' if activity else 'no activity level'}. "
            f"Its error comes from {errors}{', and includes that of activity' * bool(activity)}."
        )
