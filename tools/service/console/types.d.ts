// What views are made of.

type View = { tag: string; props: Props; children: Child[] };
type Child = View | string | number | false | null | undefined | Child[];
type Props = {
  /** Tells the rows of a list apart, so that each keeps its element. */
  key?: string | number;
  /** Becomes data-test. */
  test?: string;
  style?: Record<string, string>;
  /** Runs after each drawing; `fresh` on the first. */
  after?: (element: HTMLElement, fresh: boolean) => void;
  oninput?: (event: Event & { target: HTMLInputElement }) => void;
  onkeydown?: (event: KeyboardEvent) => void;
  onpointermove?: (event: PointerEvent & { currentTarget: HTMLElement }) => void;
  onscroll?: (event: Event & { target: HTMLElement }) => void;
  onsubmit?: (event: Event) => void;
  [attribute: string]: unknown;
};
/** Called once per visit with the rest of the address. What it returns draws the page. */
type Page = (...parts: string[]) => () => Child;
type Tone = "good" | "busy" | "idle" | "warn" | "bad";
type Health = { tone: Tone; label: string };
type Task<T> = { running: boolean; started: number; result?: T; error?: Problem };
type Series = { name: string; values: (number | null)[] };
type Question = { title: string; text: string; option?: () => Child; action: string; typed?: string };
/** What shares trails: a flow, or processes that belong to none. */
type Chain = { processes: Process[]; peers: Peer[]; flow?: Flow };

// What /services/v2 answers.

type Problem = { code?: string; message: string; detail?: string; hint?: string };
type Message = { code: string; severity: "INFO" | "WARNING" | "ERROR"; title: string; detail: string; hint: string };
type Session = { user: string; role: "read-only" | "operator" | "path"; version: string; home: string };
type Flow = {
  name: string;
  trail: string;
  source: string | null;
  target: string | null;
  processes: string[];
  whole: boolean;
};
type Timing = { lag_seconds: number; stages: { name: string; time: string; seconds: number }[] };
type Process = {
  name: string;
  kind: "extract" | "path" | "replicat";
  resource: string;
  state: "running" | "stopped" | "abended";
  pid: number | null;
  connected: boolean;
  lag_seconds: number | null;
  trail: string;
  transaction: number;
  csn: string | null;
  rows: number;
  rows_per_second: number;
  error: Problem | null;
  waiting_transactions?: number;
  fallbacks?: number;
  discards?: number;
  index_builds?: number;
  notes?: string[];
  heartbeat?: (Timing & { age_seconds: number }) | null;
  bytes?: number;
  bytes_per_second?: number;
  remote?: string;
  replicats?: Pick<Process, "heartbeat">[];
};
type Peer = {
  name: string;
  trail: string;
  direction: "sends" | "receives";
  remote: string;
  connected: boolean;
  contact: string | null;
  replicats: Pick<Process, "heartbeat">[];
  transaction: number;
  bytes: number;
};
type Source = {
  extract: string;
  retained_log_bytes: number | null;
  slot_lost: boolean;
  uncaptured_tables: string[];
  error: Problem | null;
};
type Load = {
  replicat: string;
  phase: "copying" | "indexing";
  tables: number;
  rows: number;
  bytes: number;
  total_bytes: number;
  bytes_per_second: number;
  seconds_left: number | null;
  error: Problem | null;
};
type Cutover = {
  flow: string;
  writer: "source" | "target";
  switching: boolean;
  source_fenced: boolean;
  target_fenced: boolean;
};
type Alarm = {
  kind: "process" | "lag" | "disk" | "log" | "peer";
  subject: string;
  severity: "warning" | "critical";
  message: string;
  hint: string;
};
type Status = {
  flows: Flow[];
  processes: Process[];
  peers: Peer[];
  sources: Source[];
  trails: { name: string; bytes: number; free_bytes: number; warning: Problem | null }[];
  loads: Load[];
  cutovers: Cutover[];
  alarms: Alarm[];
};
type Measure = "lag_seconds" | "rows_per_second";
type Sample = { time: number; processes: Record<string, Record<Measure, number | null> | undefined> };
type Operation = "inserts" | "updates" | "deletes" | "truncates" | "discards";
type TableCounts = { source: string; target: string | null } & Record<Operation, number>;
type Statistics = { since: string | null; tables: TableCounts[] };
type Finding = { line: number; message: string; hint?: string };
type Findings = { errors: Finding[]; notices: Finding[] };
type Readiness = { ready: boolean; facts: string[]; notices: Problem[]; obstacles: Problem[] };
type Row = Record<string, string | null>;
type Comparison = {
  table: string;
  equal: boolean;
  source_rows: number;
  target_rows: number;
  all_named: boolean;
  differences: { kind: "missing" | "extra" | "different"; key: Row; copies: number }[];
};
type Verification = { equal: boolean; repaired?: boolean; tables: Comparison[] };
type Segment = { number: number; bytes: number; created: string; first_transaction: number; encrypted: boolean };
type Trail = { name: string; transaction: number; segments: Segment[] };
type Place = { segment: number; offset: number; skip: number };
type TrailRecord = {
  record: string;
  segment: number;
  offset: number;
  transaction?: number;
  commit_time?: string;
  schema?: string;
  table?: string;
  before?: Row;
  after?: Row;
  stamps?: { stage: string; time: string }[];
  columns?: { name: string; type: string }[];
  [field: string]: unknown;
};
type AuditEntry = {
  time: string;
  user: string;
  address: string;
  action: string;
  outcome: "done" | "failed" | "refused";
};
type Connection = {
  name: string;
  alias: string;
  domain: string;
  address: string;
  secret: "stored" | "file" | "environment" | "command" | "none";
  same_as: string | null;
  used_by: string[];
};
