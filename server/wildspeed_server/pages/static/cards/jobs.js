// The cards and tables that have been started: their progress, and what to do about a failure.

import { address, get, post } from "../lib/api.js";
import { byId, html, items, reveal, tag, update } from "../lib/dom.js";
import { capital, roughly } from "../lib/format.js";
import { keepFresh } from "../lib/live.js";

// Progress is asked for, as an event would make every open page fetch again.
const POLL_MS = 1000;
const STATES = {
  waiting: ["Waiting"],
  done: ["Added", "good"],
  failed: ["Not added", "bad"],
  cancelled: ["Cancelled", "warn"],
  withdrawn: ["Taken back"],
};

/** `onChange(job)` is asked to put a job back into its form. Returns a way to refresh the list. */
export function followJobs(onChange) {
  let poll;
  let jobs = [];

  function actions({ id, title, state, source, error, progress, runs, card_id }) {
    const button = (text, onclick) =>
      html(
        "button.small",
        { "data-key": `${text} ${id}`, "aria-label": `${text}: ${title}`, onclick },
        text,
      );
    const latest = () => jobs.find((job) => job.id === id);
    const send = (action, mode) => () =>
      post(`cards/${id}/${action}`, mode && { source: { ...latest().source, mode } }).then(reload);
    if (["waiting", "running"].includes(state))
      return progress?.stage !== "importing" && button("Cancel", send("cancel"));
    const counts = source.type === "table" ? state === "done" : runs.length > 0;
    const isQuestion = error?.includes("“Replace”");
    return [
      isQuestion && button("Replace", send("again", "replace")),
      isQuestion && button("Add as new", send("again", "add")),
      state === "cancelled" && button("Resume", send("again")),
      state === "failed" && !isQuestion && button("Try again", send("again")),
      state === "done" &&
        card_id &&
        html(
          "a.button.small",
          { href: `/api/cards/${id}/report.html`, download: true },
          "Card report",
        ),
      counts && button("Take back", send("withdraw")),
      state === "withdrawn" && button("Add again", send("again")),
      button("Change", () => onChange(latest())),
      button("Clear", send("remove")),
    ];
  }

  function item(job) {
    const { title, state, progress, messages, error, camera, source } = job;
    const lens = source.hfov_deg ? `field of view ${source.hfov_deg}°` : source.lens;
    const { stage = "starting", done, total, left_s } = progress ?? {};
    const isRunning = state === "running";
    return html(
      "li.stack.tight",
      { "aria-label": title },
      html(
        "div.row",
        {},
        html("strong", {}, title),
        job.deployments.map((name) =>
          html(
            "a",
            { href: address("/passages", { deployment: name }) },
            name === title ? "Passages" : name,
          ),
        ),
        isRunning ? tag(capital(stage)) : tag(...STATES[state]),
        left_s > 0 && html("span.muted", {}, `${roughly(left_s)} left`),
        html("span.row.push", {}, actions(job)),
      ),
      camera && html("small.muted", {}, camera, lens && `, ${lens}`),
      isRunning && html("progress", { value: total > 0 && done / total, "aria-label": stage }),
      error && html("p.note.bad", {}, error),
      messages.length > 0 && html("ul.plain.muted", {}, items(messages)),
    );
  }

  const reload = keepFresh(async () => {
    ({ jobs } = await get("cards"));
    reveal({ "jobs-card": jobs.length });
    // Those that are done need no more attention.
    const [done, open] = [true, false].map((is) =>
      jobs.filter(({ state }) => (state === "done") === is),
    );
    update(byId("jobs"), [...open, ...done.reverse()].map(item));
    clearTimeout(poll);
    if (jobs.some(({ state }) => state === "running")) poll = setTimeout(reload, POLL_MS);
  });
  return reload;
}
