// Generated from the server's OpenAPI document by `make docs`.
export interface Schemas {
  Column: { name: string; type: string; description: string };
  Connection: {
    name: string;
    kind: string | null;
    origin: "built_in" | "file" | "api";
    url: string | null;
    has_password: boolean | null;
    settings: { [key: string]: unknown } | null;
    output: boolean;
    owner: string | null;
    permission: Schemas["Permission"];
    has_exceptions: boolean;
    can_query: boolean;
    can_manage: boolean;
  };
  Connector: {
    title: string;
    schemes: string[];
    form: "server" | "file" | "driver";
    default_port: number | null;
    parts: { key: "host" | "database" | "user" | "password" | "options"; title: string; example: string; is_secret: boolean }[];
    options: { name: string; holds: "plain" | "local" | "secret" }[];
    has_path: boolean;
    settings: Schemas["Setting"][];
    facets: ("tables" | "writes" | "queries" | "batches" | "log" | "files" | "calls" | "engine" | "requests")[];
    is_tested: boolean;
    speaks_sql: boolean;
    name_quote: string;
  };
  Dataset: {
    name: string;
    from: string;
    import: boolean;
    keys: string[];
    store: { connection: string; table: string } | null;
    group: string | null;
    with_group: boolean;
    follow_upstream: boolean;
    synced: boolean;
    fields: Schemas["Field"][];
    status: Schemas["FlowStatus"];
    rows: number | null;
    bytes: number | null;
    last_run: Schemas["Run"] | null;
    last_update: string | null;
    next_update: string | null;
    error: string | null;
    code: string | null;
    reads: string[];
    can_read_copy: boolean | null;
  };
  Error: { error: { message: string; code: string; problems?: Schemas["Problem"][]; log?: string[]; renamed_to?: string; taken_table?: string } };
  Failure: { node: string | null; setting: string | null; message: string; code: string; problems: Schemas["Problem"][] };
  Field: { name: string; type: string | null; source_type: string; description: string; hidden: boolean };
  File: { path: string; is_folder: boolean; bytes: number; modified: string };
  Flow: {
    name: string;
    status: Schemas["FlowStatus"];
    owner: string | null;
    is_dataset: boolean;
    reusable: Schemas["Reusable"] | null;
    is_scheduled: boolean;
    is_continuous: boolean;
    can_follow: boolean;
    last_run: Schemas["Run"] | null;
    last_success: string | null;
    next_run: string | null;
    problems: Schemas["Problem"][];
  };
  FlowFile: {
    name: string;
    status: Schemas["FlowStatus"];
    owner: string | null;
    is_dataset: boolean;
    reusable: Schemas["Reusable"] | null;
    is_scheduled: boolean;
    is_continuous: boolean;
    can_follow: boolean;
    last_run: Schemas["Run"] | null;
    last_success: string | null;
    next_run: string | null;
    problems: Schemas["Problem"][];
    text: string;
    version: string;
    confined: boolean;
    outputs: string[];
    uses: string[];
    used_by: string[];
    sync?: Schemas["Sync"];
    sync_error?: string;
    code?: string;
  };
  FlowStatus: "broken" | "never" | "queued" | "running" | "success" | "failed" | "cancelled" | "undone";
  Follow: {
    state: "stopped" | "starting" | "snapshot" | "following" | "reconnecting" | "stopping" | "failed";
    continuous: boolean;
    run: number | null;
    error: string | null;
    code: string | null;
    retry_at: string | null;
    time: string;
    rate: number | null;
    lag_seconds: number | null;
    retained_bytes: number | null;
    samples: Schemas["FollowSample"][];
  };
  FollowSample: { time: string; rate: number; lag_seconds: number | null; retained_bytes: number | null };
  Grants: {
    grants: { user: string; schema: string | null; table: string | null; permission: Schemas["Permission"] }[];
    version: string;
    warnings?: string[];
    warning_codes?: string[];
  };
  Group: {
    name: string;
    status: Schemas["FlowStatus"];
    datasets: string[];
    included: number;
    bytes: number;
    schedule: unknown;
    is_editable: boolean;
    next_update: string | null;
    last_update: Schemas["Update"] | null;
  };
  KeyList: { count: number; keys: { [key: string]: string | null }[] };
  LogLine: { time: string; message: string; code: string };
  MartFile: {
    path: string;
    batch: number | null;
    rows: number | null;
    meta: { [key: string]: string | null };
    batches: number[];
    bytes: number;
    shares: { batch: number; rows: number; meta: { [key: string]: string | null } }[];
    period?: { from: string; to: string };
    range?: number;
    shard?: number;
  };
  Matches: { left_unmatched: number; left_several: number; right_unmatched: number; right_several: number; message: string; code: string };
  Migration: {
    source: string;
    target: string;
    action: "copy" | "follow" | "finish" | "abandon";
    state: "running" | "stopping" | "ended";
    started: string;
    progress: Schemas["MigrationProgress"] | null;
    report: Schemas["MigrationReport"] | null;
    error: string | null;
    code: string | null;
  };
  MigrationProgress: {
    phase: "planning" | "creating" | "copying" | "constraints" | "catching_up" | "following" | "verifying";
    rows: number;
    expected_rows: number;
    tables_done: number;
    changes: number;
    lag_seconds: number | null;
    tables: { name: string; state: "waiting" | "copying" | "indexing" | "done"; rows: number; expected_rows: number }[];
  };
  MigrationReport: {
    status: "success" | "failed" | "cancelled";
    error: { message: string; code: string | null } | null;
    verified: boolean;
    state: "none" | "interrupted" | "syncing" | "finished";
    tables: { name: string; target: string; rows: number; changes: number; columns: { name: string; source_type: string; target_type: string }[] }[];
    left_behind: { kind: string; name: string; table: string | null; reason: string; code: string | null; text: string }[];
    ddl?: string[];
    warnings: string[];
    warning_codes: string[];
    seconds: number;
  };
  NodeMessage: { node: string | null; message: string; code: string };
  Period: {
    now: string;
    local: string;
    status: ("queued" | "running" | "success" | "failed" | "cancelled" | "undone") | null;
    run: number | null;
    in_doubt: boolean;
    future: boolean;
  };
  Permission: "none" | "name" | "read" | "write";
  Point: { asset: string; kind: "table" | "file" | "dataset"; column: string | null };
  Probe: { ok: boolean; message: string; code: string };
  Problem: { file: string | null; line: number | null; node: string | null; setting: string | null; message: string; code: string; script_line?: number };
  Progress: { time: string; read: number; written: number; expected: number; nodes: { [key: string]: number } };
  Reusable: { inputs: string[]; output: string; params: { name: string; default: string | null }[] };
  Rows: {
    columns: Schemas["Column"][];
    rows: (string | null)[][];
    truncated: boolean;
    warnings: Schemas["NodeMessage"][];
    notes: string[];
    log: string[];
    matches?: Schemas["Matches"];
  };
  Run: {
    run: number;
    flow: string;
    status: "queued" | "running" | "success" | "failed" | "cancelled";
    cause: "command" | "manual" | "schedule" | "catch_up" | "after" | "upstream" | "follow";
    user: string | null;
    node: string | null;
    params: string[];
    params_hidden: boolean;
    full_refresh: boolean;
    force: boolean;
    priority: "high" | "medium" | "low";
    attempt: number;
    missed: number;
    missed_from: string | null;
    update: number | null;
    logical_time: string | null;
    queued: string;
    started: string | null;
    finished: string | null;
    waited_seconds: number | null;
    seconds: number | null;
    undone: string | null;
    flow_deleted: boolean;
    now: string | null;
    backfill: boolean;
    replayed_run: number | null;
    error: Schemas["Failure"] | null;
  };
  RunReport: {
    run: number;
    flow: string;
    status: "queued" | "running" | "success" | "failed" | "cancelled";
    cause: "command" | "manual" | "schedule" | "catch_up" | "after" | "upstream" | "follow";
    user: string | null;
    node: string | null;
    params: string[];
    params_hidden: boolean;
    full_refresh: boolean;
    force: boolean;
    priority: "high" | "medium" | "low";
    attempt: number;
    missed: number;
    missed_from: string | null;
    update: number | null;
    logical_time: string | null;
    queued: string;
    started: string | null;
    finished: string | null;
    waited_seconds: number | null;
    seconds: number | null;
    undone: string | null;
    flow_deleted: boolean;
    now: string | null;
    backfill: boolean;
    replayed_run: number | null;
    error: Schemas["Failure"] | null;
    rows_written: number;
    rows_deleted: number;
    can_undo: boolean;
    warnings: Schemas["NodeMessage"][];
    nodes: {
      [key: string]: {
        status: "success" | "skipped" | "failed" | "cancelled";
        rows: number | null;
        deleted: number | null;
        rejected: number;
        seconds: number | null;
        rows_per_second: number | null;
        mart_table: string | null;
        file: string | null;
        matches: Schemas["Matches"] | null;
      };
    };
    waiting?: Schemas["Waiting"];
  };
  Session: { user: Schemas["User"]; csrf_token: string | null };
  Setting: {
    key: string;
    title: string;
    help: string;
    required: boolean;
    default: string | null;
    shape: Schemas["Shape"];
    form_help?: string;
    section?: { title: string; order: number };
    when?: Schemas["ValueTest"];
    unless?: Schemas["ValueTest"];
    formats?: string[];
    widget?: string;
    placeholder?: string;
    usual?: string[];
  };
  Shape: {
    form: string;
    meaning?: string;
    least?: number;
    choices?: string[];
    choice_titles?: string[];
    parts?: Schemas["Shape"][];
    fields?: Schemas["Setting"][];
  };
  Sync: {
    fields: Schemas["Field"][];
    added: string[];
    removed: string[];
    retyped: { name: string; from: string; to: string }[];
    affected: { flow: string; problems: string[]; problem_codes: string[] }[];
    needs_refresh: boolean;
    applied: boolean;
  };
  Token: { id: number; name: string; created: string; expires: string | null; token?: string };
  Update: { update: number; status: Schemas["FlowStatus"]; runs: Schemas["Run"][] };
  User: { name: string; role: "viewer" | "editor" | "administrator"; trusted: boolean; disabled: boolean; created: string };
  ValueTest: { key: string; values: string[] };
  Verdict: {
    equal: boolean;
    run?: number;
    writes: {
      node: string;
      target: string;
      rows: number;
      table_rows: number;
      keys: string[];
      missing: Schemas["KeyList"];
      extra: Schemas["KeyList"];
      different: Schemas["KeyList"];
      repeated: Schemas["KeyList"];
    }[];
    repair_obstacle?: string | null;
    code?: string | null;
  };
  Waiting: {
    reason: "retry_delay" | "own_run" | "dataset" | "run" | "success" | "turn";
    flow: string | null;
    run: number | null;
    until: string | null;
    message: string;
    code: string;
  };
  Routes: {
    "GET /openapi.json": { answer: unknown };
    "GET /workspace": {
      answer: {
        timezone: string;
        schedules: boolean;
        can_mail: boolean;
        owner: string | null;
        environment: string | null;
        problem: string | null;
        concurrent_runs: number;
        code: string | null;
        concurrent_previews: number;
        body_limit: number;
        upload_limit: number;
      };
    };
    "POST /setup": { body: { token: string; name: string; password: string }; answer: Schemas["Session"] };
    "POST /session": { body: { name: string; password: string }; answer: Schemas["Session"] };
    "GET /session": { answer: Schemas["Session"] };
    "DELETE /session": { answer: Record<string, never> };
    "PUT /session/password": { body: { current_password: string; password: string }; answer: Record<string, never> };
    "GET /tokens": { answer: { tokens: Schemas["Token"][] } };
    "POST /tokens": { body: { name: string; expires_in?: string }; answer: Schemas["Token"] };
    "DELETE /tokens/{token}": { answer: Record<string, never> };
    "GET /users/{user}/tokens": { answer: { tokens: Schemas["Token"][] } };
    "DELETE /users/{user}/tokens/{token}": { answer: Record<string, never> };
    "GET /users": { answer: { users: Schemas["User"][] } };
    "POST /users": { body: { name: string; password: string; role: "viewer" | "editor" | "administrator"; trusted?: boolean }; answer: Schemas["User"] };
    "PATCH /users/{user}": {
      body: { password?: string; role?: "viewer" | "editor" | "administrator"; trusted?: boolean; disabled?: boolean };
      answer: Schemas["User"];
    };
    "DELETE /users/{user}": { answer: Record<string, never> };
    "GET /audit": {
      query?: { user?: string; search?: string; route?: string; refused?: boolean; before?: number; limit?: number };
      answer: { entries: { id: number; time: string; user: string; address: string; action: string; detail: string; status: number }[] };
    };
    "GET /flows": {
      query?: {
        search?: string;
        status?: "broken" | "never" | "queued" | "running" | "success" | "failed" | "cancelled" | "undone";
        offset?: number;
        limit?: number;
      };
      answer: { flows: Schemas["Flow"][]; total: number };
    };
    "POST /flows": {
      query?: { sync?: boolean; replace?: boolean };
      body: { name: string; text?: string; default_output?: string };
      answer: Schemas["FlowFile"];
    };
    "GET /flows/{flow}": { answer: Schemas["FlowFile"] };
    "PUT /flows/{flow}": { query?: { sync?: boolean; replace?: boolean }; body: { text: string; version: string }; answer: Schemas["FlowFile"] };
    "DELETE /flows/{flow}": { query?: { force?: boolean }; answer: Record<string, never> };
    "POST /flows/{flow}/rename": { query?: { force?: boolean; replace?: boolean }; body: { name: string }; answer: Schemas["FlowFile"] };
    "POST /flows/{flow}/copy": { query?: { sync?: boolean; replace?: boolean }; body: { name: string }; answer: Schemas["FlowFile"] };
    "PUT /flows/{flow}/owner": { body: { owner: string }; answer: Schemas["FlowFile"] };
    "POST /flows/{flow}/check": {
      body: { text?: string; params?: { [key: string]: string }; now?: string };
      answer: {
        problems: Schemas["Problem"][];
        warnings: Schemas["NodeMessage"][];
        unchecked: string[];
        denied: string[];
        columns: { [key: string]: Schemas["Column"][] };
        keeping: {
          [key: string]: {
            how: "passed" | "compared" | "running" | "ranked" | "matched" | "regrouped" | "recomputed";
            rows: number;
            bytes: number;
            message: string;
            code: string;
          };
        };
      };
    };
    "POST /flows/{flow}/preview": {
      body: { node: string; sample?: "first" | "random" | "all"; rows?: number; text?: string; params?: { [key: string]: string }; now?: string };
      answer: Schemas["Rows"];
    };
    "POST /flows/{flow}/propose": {
      body: { node: string; text?: string; params?: { [key: string]: string }; now?: string };
      answer: { records: string | null; paginate: { [key: string]: string } | null; follows_link: boolean };
    };
    "POST /flows/{flow}/schema": {
      body: { node: string; text?: string; params?: { [key: string]: string }; now?: string };
      answer: { columns: Schemas["Column"][] };
    };
    "POST /flows/{flow}/explain": { body: { text?: string; params?: { [key: string]: string }; now?: string }; answer: { text: string } };
    "POST /flows/{flow}/dry-run": {
      body: { node?: string; full_refresh?: boolean; text?: string; params?: { [key: string]: string }; now?: string };
      answer: {
        writes: {
          [key: string]: {
            target: string;
            rows_before: number | null;
            inserted: number;
            updated: number;
            deleted: number;
            unchanged: number;
            examples: { change: "inserted" | "updated" | "deleted"; row: { [key: string]: string | null }; before: { [key: string]: string | null } | null }[];
            ddl: string[];
            pre_sql: string[];
            post_sql: string[];
          };
        };
        exports: { [key: string]: { target: string; rows: number | null; examples: { [key: string]: string | null }[] } };
        bad_rows: { node: string; reason: string; code: string; row: string }[];
        warnings: Schemas["NodeMessage"][];
        error: string | null;
        code: string | null;
      };
    };
    "POST /flows/{flow}/verify": {
      body: { node?: string; ignore?: string[]; text?: string; params?: { [key: string]: string }; now?: string };
      answer: Schemas["Verdict"];
    };
    "POST /flows/{flow}/repair": { body: { node?: string; ignore?: string[]; params?: { [key: string]: string }; now?: string }; answer: Schemas["Verdict"] };
    "POST /flows/{flow}/why": {
      body: { where: string; node?: string; text?: string; params?: { [key: string]: string }; now?: string };
      answer: {
        dropped_by: string[];
        multiplied_by: string[];
        inputs: {
          node: string;
          matched: number;
          rows: { [key: string]: string | null }[];
          behind_cursor: number;
          steps: { node: string; type: string; followed: boolean; arrived: number; dropped: number; multiplied: number; became: number; condition: string }[];
        }[];
      };
    };
    "POST /flows/{flow}/lineage": {
      body: { node?: string; text?: string; params?: { [key: string]: string }; now?: string };
      answer: {
        outputs: { node: string; columns: { name: string; sources: { node: string; source: string; column: string }[]; path: string[]; exact: boolean }[] }[];
      };
    };
    "POST /flows/{flow}/test": {
      body: { text?: string; name?: string };
      answer: {
        passed: boolean;
        tests: {
          flow: string;
          name: string;
          passed: boolean;
          failures: { message: string; code: string }[];
          differences: { node: string; missing: string[]; unexpected: string[] }[];
        }[];
      };
    };
    "POST /flows/{flow}/sample-test": {
      body: { node: string; rows?: number; text?: string; params?: { [key: string]: string }; now?: string };
      answer: { test: string };
    };
    "POST /flows/{flow}/impact": {
      body: { text: string };
      answer: { columns: { asset: string; column: string; was: string; becomes: string | null }[]; flows: { flow: string; problems: Schemas["Problem"][] }[] };
    };
    "GET /catalog/nodes": {
      answer: {
        nodes: {
          type: string;
          title: string;
          icon: string;
          role: "input" | "transform" | "output";
          summary: string;
          example: string;
          settings: Schemas["Setting"][];
          common: Schemas["Setting"][];
          traits: {
            loads_table: boolean;
            is_port: boolean;
            row_use: "all_rows" | "row_by_row" | "concatenates" | "matches" | "deduplicates" | "summarises";
            powers: { kind: "runs_programs" | "makes_calls"; setting: string | null }[];
          };
        }[];
        flow: Schemas["Setting"][];
        group_schedule: Schemas["Setting"][];
        formats: { name: string; endings: string[] }[];
        references: { [key: string]: Schemas["Shape"] };
        types: string[];
      };
    };
    "GET /catalog/functions": {
      answer: { sql: { name: string; kind: string; parameters: string[]; description: string | null; example: string | null }[]; javascript: string[] };
    };
    "GET /catalog/flow-schema": { answer: unknown };
    "GET /files": { query?: { folder?: string; offset?: number; limit?: number }; answer: { files: Schemas["File"][]; total: number } };
    "PUT /files/{path}": { query?: { overwrite?: boolean }; answer: Schemas["File"] };
    "GET /files/{path}": { answer: unknown };
    "DELETE /files/{path}": { answer: Record<string, never> };
    "GET /sheets/{path}": { answer: { sheets: string[] } };
    "GET /connectors": { answer: { connectors: Schemas["Connector"][] } };
    "GET /connections": { answer: { connections: Schemas["Connection"][] } };
    "POST /connections": {
      body: { name: string; url: string; password?: string; settings?: { [key: string]: unknown }; output?: boolean };
      answer: Schemas["Connection"];
    };
    "POST /connection-test": { body: { url: string; password?: string; settings?: { [key: string]: unknown }; connection?: string }; answer: Schemas["Probe"] };
    "GET /connections/{connection}": { answer: Schemas["Connection"] };
    "PATCH /connections/{connection}": {
      body: { url?: string; password?: string; settings?: { [key: string]: unknown }; output?: boolean; owner?: string };
      answer: Schemas["Connection"];
    };
    "DELETE /connections/{connection}": {
      query?: { force?: boolean };
      answer: { flows: string[]; slots: number; warnings: string[]; warning_codes: string[] };
    };
    "GET /connections/{connection}/followers": { answer: { flows: string[]; slots: number } };
    "POST /connections/{connection}/test": { answer: Schemas["Probe"] };
    "POST /connections/{connection}/doctor": {
      body: { write?: boolean };
      answer: {
        connection: string;
        product: string;
        is_tested: boolean;
        ok: boolean;
        report: string;
        checks: { check: string; title: string; status: "ok" | "limited" | "failed" | "skipped"; detail: string | null; code: string | null }[];
      };
    };
    "GET /connections/{connection}/tables": { answer: { tables: { name: string; schema: string | null; permission: Schemas["Permission"] }[] } };
    "POST /connections/{connection}/preview": { body: { table: string; rows?: number }; answer: Schemas["Rows"] };
    "POST /connections/{connection}/query": { body: { query: string; rows?: number }; answer: Schemas["Rows"] };
    "GET /connections/{connection}/grants": { answer: Schemas["Grants"] };
    "PUT /connections/{connection}/grants": {
      body: { grants: { user: string; schema?: string | null; table?: string | null; permission: "none" | "name" | "read" | "write" }[]; version?: string };
      answer: Schemas["Grants"];
    };
    "POST /flows/{flow}/runs": {
      body: { node?: string; params?: { [key: string]: string }; now?: string; full_refresh?: boolean; force?: boolean; priority?: "high" | "medium" | "low" };
      answer: Schemas["RunReport"];
    };
    "POST /flows/{flow}/chain": {
      body: { upstream?: boolean; downstream?: boolean; params?: { [key: string]: string }; now?: string; full_refresh?: boolean };
      answer: { runs: Schemas["RunReport"][] };
    };
    "GET /runs": {
      query?: { flow?: string; status?: "queued" | "running" | "success" | "failed" | "cancelled" | "undone"; before?: number; limit?: number };
      answer: { runs: Schemas["RunReport"][] };
    };
    "GET /runs/{run}": { answer: Schemas["RunReport"] };
    "POST /runs/{run}/cancel": { answer: Schemas["RunReport"] };
    "POST /runs/{run}/undo": { answer: { run: number; flow: string; tables: string[]; warnings: string[]; warning_codes: string[] } };
    "GET /runs/{run}/log": { answer: { lines: Schemas["LogLine"][] } };
    "GET /runs/{run}/progress": { answer: { samples: Schemas["Progress"][] } };
    "GET /runs/{run}/rejects": {
      query?: { offset?: number; limit?: number };
      answer: { rejects: { number: number; node: string; reason: string; code: string; row: string }[]; total: number };
    };
    "POST /runs/{run}/replay": { body: { rows?: { number: number; row: string }[]; force?: boolean }; answer: { runs: Schemas["RunReport"][] } };
    "GET /runs/{run}/files": { answer: { batches: { table: string; batch: number; files: Schemas["MartFile"][] }[] } };
    "GET /runs/{run}/exports/{node}": { answer: unknown };
    "GET /runs/{run}/events": { answer: unknown };
    "GET /queue": { answer: { concurrent_runs: number; entries: { run: Schemas["Run"]; waiting_for: string | null; waiting: Schemas["Waiting"] | null }[] } };
    "GET /alerts": {
      query?: { limit?: number };
      answer: {
        alerts: {
          id: number;
          flow: string;
          run: number | null;
          event: "failed" | "skipped" | "rejects" | "stale" | "lag";
          to: string;
          time: string;
          status: "pending" | "sent" | "abandoned";
          attempts: number;
          error: string | null;
          code: string | null;
        }[];
      };
    };
    "GET /flows/{flow}/follow": { query?: { since?: string }; answer: Schemas["Follow"] };
    "POST /flows/{flow}/follow": { answer: Schemas["Follow"] };
    "DELETE /flows/{flow}/follow": { answer: Schemas["Follow"] };
    "GET /schedules": {
      answer: {
        schedules: {
          kind: "flow" | "dataset" | "group";
          name: string;
          enabled: boolean;
          timezone: string;
          priority: "high" | "medium" | "low";
          retries: number;
          after: string[];
          owner: string | null;
          next: string[];
        }[];
      };
    };
    "POST /schedules/preview": { body: { schedule: { [key: string]: unknown }; count?: number; now?: string }; answer: { next: string[] } };
    "GET /datasets": { query?: { group?: string }; answer: { datasets: Schemas["Dataset"][] } };
    "GET /datasets/{flow}": { answer: Schemas["Dataset"] };
    "POST /datasets/{flow}/preview": { body: { rows?: number }; answer: Schemas["Rows"] };
    "POST /datasets/{flow}/update": { body: { full_refresh?: boolean; priority?: "high" | "medium" | "low" }; answer: Schemas["RunReport"] };
    "POST /datasets/{flow}/sync": { body: { dry_run?: boolean }; answer: Schemas["Sync"] };
    "PATCH /datasets/{flow}/fields": { body: { fields: { name: string; type?: string | null; hidden?: boolean }[] }; answer: Schemas["Dataset"] };
    "GET /groups": { answer: { groups: Schemas["Group"][] } };
    "GET /groups/{group}": { answer: Schemas["Group"] };
    "GET /groups/{group}/updates": { query?: { limit?: number }; answer: { updates: Schemas["Update"][] } };
    "POST /groups/{group}/updates": { body: { full_refresh?: boolean }; answer: Schemas["Update"] };
    "PUT /groups/{group}/schedule": { body: { schedule: { [key: string]: unknown } | null }; answer: Schemas["Group"] };
    "GET /mart/tables": {
      answer: {
        tables: {
          table: string;
          permission: Schemas["Permission"];
          rows?: number | null;
          files?: number;
          bytes?: number;
          batches?: number;
          version?: number;
          time?: string | null;
          dimension?: boolean;
          shard?: { by: string[]; count: number };
          error?: string;
          code?: string;
          sources?: { connection: string | null; table: string | null }[];
        }[];
      };
    };
    "GET /mart/tables/{table}/batches": {
      answer: {
        batches: {
          batch: number;
          rows?: number;
          meta: { [key: string]: string | null };
          kind: string;
          run: number;
          flow: string;
          time: string;
          written: string | null;
          live_rows: number;
          files: number;
        }[];
      };
    };
    "GET /mart/tables/{table}/files": { answer: { files: Schemas["MartFile"][] } };
    "DELETE /mart/tables/{table}": { answer: { table: string } };
    "DELETE /mart/tables/{table}/batches/{batch}": {
      query?: { dry_run?: boolean };
      answer: { batch: number; rows: number; restored: boolean; rewound: boolean; leaves_gap: boolean; warnings: string[]; warning_codes: string[] };
    };
    "POST /mart/tables/{table}/compact": { answer: { removed: number; added: number } };
    "POST /mart/tables/{table}/vacuum": { body: { retain?: string }; answer: { files: number; bytes: number } };
    "POST /migration-plan": { body: { source: string; target: string; exclude?: string[]; casts?: string[] }; answer: Schemas["MigrationReport"] };
    "GET /migrations": { answer: { migrations: Schemas["Migration"][] } };
    "POST /migrations": {
      body: { action: "copy" | "follow" | "finish" | "abandon"; source: string; target: string; exclude?: string[]; casts?: string[] };
      answer: Schemas["Migration"];
    };
    "GET /migrations/{connection}": { answer: Schemas["Migration"] };
    "POST /migrations/{connection}/stop": { answer: Schemas["Migration"] };
    "GET /mart/tables/{table}/rows": { query?: { format?: "csv" | "parquet" | "arrow"; escape_formulas?: boolean }; answer: unknown };
    "POST /mart/query": { body: { sql: string; format?: "csv" | "parquet" | "arrow"; escape_formulas?: boolean }; answer: unknown };
    "GET /graph": {
      answer: {
        flows: { name: string; status: Schemas["FlowStatus"]; last_success: string | null; reads: string[]; writes: string[]; upstream: string[] }[];
        assets: { asset: string; kind: "table" | "file" | "dataset"; writers: string[]; updated: string | null; columns: string[] }[];
      };
    };
    "POST /lineage": {
      body: { table: string; column?: string; downstream?: boolean };
      answer: {
        asset: string;
        kind: string;
        column: string | null;
        direction: "upstream" | "downstream";
        steps: { flow: string; from: Schemas["Point"]; to: Schemas["Point"]; exact: boolean }[];
        ends: Schemas["Point"][];
        untraced: { flow: string; message: string; code: string }[];
      };
    };
    "POST /check": { answer: { flows: { [key: string]: { problems: Schemas["Problem"][]; warnings: Schemas["NodeMessage"][]; unchecked: string[] } } } };
    "POST /flows/{flow}/periods": {
      body: { from: string; to: string; every?: "hour" | "day" | "week" | "month"; params?: { [key: string]: string } };
      answer: { periods: Schemas["Period"][] };
    };
    "POST /flows/{flow}/backfill": {
      body: { from: string; to: string; every?: "hour" | "day" | "week" | "month"; params?: { [key: string]: string }; again?: boolean };
      answer: { periods: Schemas["Period"][] };
    };
    "GET /sso": { answer: { enabled: boolean; title: string | null; failure: string | null } };
    "GET /sso/start": { answer: Record<string, never> };
    "GET /sso/callback": { answer: Record<string, never> };
  };
}
