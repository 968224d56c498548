// The types that the JSDoc in static/ names. The API's are those of openapi.yaml, as far as the pages read them.

type Child = import("./static/dom.js").Sketch | string | false | null | undefined | Child[];
type Props = { [name: string]: string | number | boolean | undefined | Record<string, string> | ((event: Event) => unknown) };
type TextKey = keyof typeof import("./static/text/en.js").en;
/** The cause of an error or a refusal, as the API names it. */
type Coded = { code?: string; values?: Record<string, string | number | string[]> };
type Query = Record<string, string | number | boolean | undefined>;
type Fields = Record<string, string>;

interface Page {
  title(): string;
  view(): Child;
  /** Called when the page opens, each second, and after each change. The signal ends a call that hangs. */
  refresh?(patience: AbortSignal): Promise<void>;
}

interface Owner {
  role?: "viewer" | "sender" | "care" | "operator";
  user?: string;
  sender?: string;
  may?: string[];
  profiles?: string[];
  clustered?: boolean;
}

interface Status {
  ready: boolean;
  problem?: string;
  pending: { via: string; name: string; bytes: number; waiting: string; code?: string; values?: Coded["values"] }[];
  attention?: Status["pending"];
  pending_changes?: PendingChange[];
}

interface PendingChange {
  sink: string;
  table: string;
  batch: string;
  kind: "withdrawal" | "erasure" | "restoration" | "removal";
  rows: number;
  since?: string;
  hidden?: boolean;
  status: string;
  reason: string;
}

interface Cluster {
  name: string;
  node: string;
  leader: string;
  nodes: ClusterNode[];
  leader_changes: number;
  snapshot?: string;
}

interface ClusterNode {
  node: string;
  address: string;
  roles: string[];
  live: boolean;
  lag: number;
  sinks: string[];
  problem?: string;
}

interface Receipt {
  batch: string;
  profile: string;
  sender?: string;
  date: string;
  status: string;
  replayed: boolean;
  rows: number;
  ok: number;
  tags: Record<string, number>;
  contacts: number;
  withdrawn?: number;
  erased?: number;
  rejected?: number;
  deliveries: Delivery[];
  pending?: PendingChange[];
  history?: boolean;
  purged?: boolean;
  discarded?: boolean;
  replacement?: boolean;
  held_replacement?: Receipt;
  warnings?: string[];
  coded_warnings?: (Coded & { text: string })[];
  difference?: { leave: number; stay: number; join: number };
  file?: string;
  sha256?: string;
  committed?: string;
  rules_version?: string;
  sample?: Stratum[];
  sample_by?: string[];
  top_up_of?: string;
  outcomes?: Outcomes;
  unrouted?: number;
  report?: Rollup;
  error?: string;
}

interface BatchCounts {
  matches: number;
  statuses: Record<string, number>;
  audited: number;
  rows: number;
  passed: number;
  rows_per_second: number;
}

interface BatchPage {
  batches: Receipt[];
  counts: BatchCounts;
  /** What the page asked for. */
  offset: number;
}

interface Preview {
  sheet?: string;
  sheets?: string[];
  is_text: boolean;
  columns: string[];
  names: string[];
  headerless?: boolean;
  rows: { source_row: number; cells: (string | null)[] }[];
  /** The phone is the first. */
  wanted: { name: string; role: "phone" | "province" | "area_code" | "rule" | "target"; column: number }[];
  remembered?: boolean;
  refusal?: Coded & { error: string };
}

interface Mapping {
  profile?: string;
  sender?: string;
  sheet?: string;
  columns?: string[];
  rename?: Fields;
  phone_column?: string;
  who?: string;
  time?: string;
}

interface Stratum {
  stratum?: Fields;
  eligible: number;
  drawn: number;
  shortfall: number;
  earlier?: number;
  no_quota?: boolean;
  given_back?: number;
  reached?: number;
}

interface Outcomes {
  contacted: number;
  free: number;
  invalid: number;
  dnd: number;
  contact_rate: number;
}

interface Quota {
  profile: string;
  from: string;
  to: string;
  by: string[];
  strata: QuotaLine[];
  total: QuotaLine;
  warnings?: string[];
}

interface QuotaLine {
  stratum?: Fields;
  wanted: number;
  drawn: number;
  given_back: number;
  reached: number;
  open: number;
  pool: number;
  pools?: { batch: string; rows: number }[];
}

interface ExpectedList extends Coded {
  profile: string;
  sender: string;
  state: "in" | "held" | "refused" | "awaited" | "late";
  from: string;
  to: string;
  due: string;
  late: boolean;
  batches: string[];
  arrived?: string;
  reason?: string;
}

interface Delivery {
  sink: string;
  table: string;
  lane: string;
  status: string;
  rows: number;
  loaded: number;
  refused: number;
  refused_all?: boolean;
  skipped?: number;
  removed?: number;
  rows_per_second?: number;
  seconds_left?: number;
  waiting?: string;
  error?: string;
}

interface Rollup {
  by: string[];
  tags: string[];
  metrics: string[];
  groups: Group[];
  total: Group;
  dimensions?: string[];
}

interface ReportTable {
  columns: { kind: string; name: string }[];
  rows: string[][];
  total: string[];
  groups: number;
  dimensions: string[];
}

interface Group {
  values?: Record<string, string>;
  batches: number;
  rows: number;
  ok: number;
  tags?: Record<string, number>;
  metrics?: Record<string, number | null>;
  estimated?: string[];
  outcomes?: Outcomes;
}

interface RowPage {
  columns: string[];
  rows: { row: number; source_row: number; cells: (string | null)[] }[];
  more: boolean;
  masked: boolean;
}

interface Sink {
  name: string;
  url: string;
  rows_per_second: number;
  rate_set: boolean;
  paused: boolean;
  paused_until?: string;
  health: number;
  reading?: {
    others: "none" | "active" | "unknown";
    sessions: number;
    sessions_at_rest: number;
    probe_ms: number;
    probe_ms_at_rest: number;
    slowdown: number;
    bound: number;
    chunk_ms: number;
  };
  deliveries: (Delivery & { batch: string })[];
  refused?: Sink["deliveries"];
}

interface Sample {
  time: string;
  rows: number;
  refused?: number;
  probe_ms: number;
  commit_ms: number;
}

interface Change {
  seq: number;
  time: string;
  who: string;
  action: string;
  subject?: string;
  detail?: string;
  discarded?: boolean;
  numbers?: string;
  reason?: string;
}

interface DNDEntry {
  removed?: boolean;
  reason: string;
  until?: string;
  time: string;
  by?: string;
}

interface Cause {
  tag: string;
  text: string;
  batch?: string;
  date?: string;
  row?: number;
  source_row?: number;
  dnd?: DNDEntry;
}

interface Explanation {
  number: string;
  person?: string;
  today: string;
  dnd: DNDEntry | null;
  dnd_changes: DNDEntry[];
  erased?: boolean;
  pending: PendingChange[];
  contacts: { batch: string; profile: string; date: string; outcome?: string }[];
  free: { profile: string; date: string | null }[];
  rows: {
    batch: string;
    profile: string;
    date: string;
    status: string;
    row: number;
    source_row: number;
    phone?: string;
    ok: boolean;
    tags?: string[];
    rules_version?: string;
    causes?: Cause[];
    pending?: boolean;
    left_in_targets?: boolean;
    in_cell?: boolean;
    refusals?: { sink: string; table: string; reason: string }[];
  }[];
  complete: boolean;
  omitted_rows?: number;
  unread?: string[];
}

interface Tally {
  pending?: PendingChange[];
  left_in_targets?: number;
  listed_longer?: number;
  listed_until?: string;
  shortened?: number;
  person_numbers?: string[];
  warnings?: string[];
  unreachable?: string[];
  withdrawn?: number;
}

interface Erasure {
  incomplete?: boolean;
  other_numbers?: string[];
  pending: PendingChange[];
  rows: number;
  contacts: number;
  unreachable?: string[];
}
