// The service speaks English. Its everyday sentences are translated here, and any other is shown as it came.

import { h } from "../dom.js";
import { t } from "../language.js";

/** A group whose name starts with n is a count. Downloads read this table too, so each pattern must also be valid in Go. @type {[RegExp, TextKey][]} */
const phrases = [
  [/^paused/, "waiting.paused"],
  [/^queued behind batch (?<batch>.+)/, "waiting.behind"],
  [/^queued, as all workers/, "waiting.workers"],
  [/^for the earlier version/, "waiting.earlier"],
  [/^stopped:/, "waiting.stopped"],
  [/^for its audit$/, "waiting.audit"],
  [/^for the earlier batch (?<batch>.+)/, "waiting.batch"],
  [/^for an earlier batch of its sender$/, "waiting.sender"],
  [/^to be tried again: (?<reason>.+)/s, "waiting.retry"],
  [/^(?<n>\d+) of its (?<nRows>\d+) rows? failed \((?<share>.+)\), which is more than hold_above \((?<limit>.+)\)$/, "said.held"],
  [/^(?<n>\d+) contacts?$/, "said.contacts"],
  [/^(?<n>\d+) contacts? kept$/, "said.kept"],
  [/^(?<n>\d+) contacts? freed$/, "said.freed"],
  [/^(?<n>\d+) listed$/, "said.listed"],
  [/^(?<n>\d+) listed, (?<nRows>\d+) withdrawn from batches$/, "said.withdrawn"],
  [/^(?<n>\d+) rows?$/, "said.rows"],
  [/^(?<n>\d+) on the DND list$/, "said.onList"],
  [/^(?<n>\d+) removed$/, "said.removed"],
  [/^(?<n>\d+) kept$/, "logged.kept"],
  [/^(?<n>\d+) contacted$/, "logged.contacted"],
  [/^(?<n>\d+) freed$/, "logged.freed"],
  [/^(?<n>\d+) invalid$/, "logged.invalid"],
  [/^(?<n>\d+) stored files?$/, "logged.files"],
  [/^(?<n>\d+) numbers$/, "logged.numbers"],
  [/^(?<n>\d+) erased$/, "logged.erased"],
  [/^a person$/, "logged.person"],
  [/^no entry changed$/, "logged.unchanged"],
  [/^(?<n>\d+) (listed|extended), not withdrawn from targets$/, "said.notWithdrawn"],
  [/^no entry changed, not withdrawn from targets$/, "dnd.left"],
  [/^(?<n>\d+) rows? tagged in batches, not withdrawn/, "said.tagged"],
  [/^(?<n>\d+) withdrawn from batches$/, "said.onlyWithdrawn"],
  [/^(?<n>\d+) extended$/, "said.extended"],
  [/^(?<n>\d+) shortened$/, "said.shortened"],
  [/^a person's numbers keep their last days/, "said.numbersKeep"],
  [/^\w+ (?<table>\S+) of (?<sink>.+) refused every row: /, "said.refusedAll"],
  [/^in progress$/, "said.inProgress"],
  [/^its rows are being searched for$/, "said.searching"],
  [/^trying again: (?<reason>.+)/s, "waiting.retry"],
  [/^(?<n>\d+) rows? of batch (?<batch>\S+)$/, "said.toppedUp"],
  [/^held as batch (?<batch>\S+): /, "said.heldAs"],
  [/^the quotas do not count batches that had other strata, or no sample: (?<batches>.+)/, "said.otherStrata"],
  [/^no stored batch has a number of this person/, "said.onlyID"],
  [/^a person's numbers stay listed/, "said.numbersStay"],
  [/^no profile has a person column/, "said.noPersons"],
  [/^results have reported the number as dead$/, "said.dead"],
  [/^an earlier row with the same (?<column>.+) has passed$/, "said.samePerson"],
  [/^the sample did not draw it$/, "said.unsampled"],
  [/^its phone cell is not one usable number$/, "said.unusableCell"],
  [/^an earlier row has the same number$/, "said.duplicate"],
  [/^it was held$/, "said.wasHeld"],
  [/^a replacement that was held$/, "said.wasReplacement"],
  [/^for (?<n>\d+)m0s$/, "said.minutes"],
  [/^for (?<n>\d+)h0m0s$/, "said.hours"],
  [/^dated (?<date>\S+)$/, "said.dated"],
  [/^until it is resumed$/, "pause.open"],
  [/^as configured$/, "asConfigured"],
  [/^no cap$/, "said.noCap"],
  [/^(?<n>\d+) rows? a second$/, "perSecond"],
  [/^Kafka's log of the lists/, "said.kafkaLog"],
  [/^exported files, and the lists/, "said.exports"],
  [/^backups: of this state folder/, "said.backups"],
  [/^the brokers' disks, until/, "said.brokerDisks"],
  [/^it is starting$/, "said.starting"],
  [/^it has stopped$/, "said.stopped"],
  [/^it has not been heard from$/, "said.silent"],
  [/^its heartbeats do not reach the brokers$/, "said.cutOff"],
  [/^the brokers do not answer$/, "said.noBrokers"],
  [/^it is founding the cluster$/, "said.founding"],
  [/^it waits for the cluster to be founded$/, "said.unfounded"],
  [/^it is being rebuilt from a snapshot$/, "said.rebuilding"],
  [/^it is scrubbing its state folder$/, "said.scrubbing"],
  [/^it is away: .* forget (?<who>.+)/, "said.away"],
  [/^a new snapshot is being written$/, "said.snapshot"],
  [/^it is trimmed once a new snapshot/, "said.untrimmed"],
];

/** @param {string} text @returns {string | undefined} */
export function translated(text) {
  for (const [pattern, key] of phrases) {
    const match = pattern.exec(text);
    if (match) return t(key, Object.fromEntries(Object.entries(match.groups ?? {}).map(([name, value]) => [name, name[0] === "n" ? Number(value) : value])));
  }
  return undefined;
}

/** A text of the service. One that stays English is marked so for screen readers. @param {string | undefined} text */
export function said(text) {
  return text && (translated(text) ?? h("span", { lang: "en" }, text));
}

/** A text of the change log, which may list several phrases. @param {string} [text] @returns {Child} */
export function saidInParts(text = "") {
  return translated(text) ?? text.split(", ").map((part, i) => [i > 0 && ", ", /[a-z]/.test(part) ? said(part) : part]);
}
