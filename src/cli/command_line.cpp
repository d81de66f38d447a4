#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/console.h"

namespace millrace::cli {
namespace {

using Command = int (*)(const Arguments&);

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "millrace " MILLRACE_VERSION);
    app_.add_option("-C", arguments_.workspace, "The workspace; by default the current folder")->type_name("DIR");
    app_.require_subcommand(0, 1);
    app_.fallthrough();
    app_.footer(
        "Start with 'millrace init --demo', then 'millrace run revenue'. Each command has its own --help.\n"
        "Exit status: 0 success, 1 failed, 2 invalid and nothing written, 130 cancelled.");
    DeclareInspecting();
    DeclareRunning();
    DeclareAuditing();
    DeclareMart();
    DeclareDatasets();
    DeclareServing();
    DeclareUpkeep();
  }

  int Execute(std::span<char*> words) {
    arguments_.stop = StopOnSignal();
    try {
      app_.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      Refuse(error, words);
    }
    if (command_ != nullptr) return command_(arguments_);
    if (!shell_.empty()) {
      Print(CompletionScript(app_, shell_));
      return 0;
    }
    std::cerr << app_.help();
    return ExitStatus(ErrorKind::kInvalid);
  }

 private:
  CLI::App& Add(const std::string& name, Command command, const std::string& description, const std::string& example) {
    names_.push_back(name);
    return *app_.add_subcommand(name, description)->footer("Example: millrace " + example)->callback([this, command] {
      command_ = command;
    });
  }

  void WithParameters(CLI::App& command) {
    command.add_option("--param", arguments_.parameters, "Set a parameter; repeat it for more")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
  }

  CLI::App& WithTime(CLI::App& command) {
    WithParameters(command);
    command.add_option("--now", arguments_.now, "The logical time, for $now, $today and $yesterday")->type_name("TIME");
    return command;
  }

  CLI::App& WithFlow(CLI::App& command) {
    command.add_option("FLOW", arguments_.flow, "A flow's name in flows/, or its path")->required()->type_name("");
    return WithTime(command);
  }

  CLI::App& WithNode(CLI::App& command) {
    WithFlow(command).add_option("NODE", arguments_.node, "A node's id")->required()->type_name("");
    return command;
  }

  // A preview is computed here unless it is told otherwise, and all else where the flow says.
  CLI::App& WithEngine(CLI::App& command, bool follows_flow = true) {
    command.add_option("--engine", arguments_.engine, "A Trino connection to compute on, or 'local'")
        ->type_name("CONNECTION");
    if (follows_flow) command.preparse_callback([this](std::size_t /*count*/) { arguments_.engine = ""; });
    return command;
  }

  CLI::App& WithFormat(CLI::App& command) {
    command.add_option("--format", arguments_.format, "How to print the rows")
        ->check(CLI::IsMember({"table", "csv", "jsonl"}))
        ->type_name("")
        ->capture_default_str();
    return command;
  }

  CLI::App& WithJson(CLI::App& command) {
    command.add_flag("--json", arguments_.json, "Print the result as JSON");
    return command;
  }

  void DeclareInspecting() {
    Add("init", InitCommand, "Make a workspace; files that exist are left alone", "-C shop init --demo")
        .add_flag("--demo", arguments_.demo, "Add example flows and data");
    WithEngine(WithJson(WithFlow(Add("check", CheckCommand, "List every mistake in a flow, without writing anything",
                                     "check revenue"))))
        .add_flag("--strict", arguments_.strict, "Count each warning as a mistake");
    CLI::App& preview = WithFormat(WithNode(Add("preview", PreviewCommand, "Show a node's rows, from sampled inputs",
                                                "preview revenue totals --sample all")));
    WithEngine(preview, false)
        .add_option("--sample", arguments_.sample,
                    "Which rows of each input to use; by default as its 'sample' says, or the first")
        ->check(CLI::IsMember({"first", "random", "all"}))
        ->type_name("");
    preview
        .add_option("--rows", arguments_.rows,
                    "How many rows to sample from each input (by default 1000), and the most to show")
        ->check(Count())
        ->type_name("N");
    WithJson(WithNode(Add("schema", SchemaCommand, "Show a node's columns and their types", "schema revenue orders")));
    WithEngine(WithFlow(Add("explain", ExplainCommand, "Show what runs where, with the SQL", "explain revenue")));
  }

  void DeclareRunning() {
    CLI::App& run = WithJson(WithFlow(Add("run", RunCommand, "Run a flow; a failure or Ctrl-C changes nothing",
                                          "run revenue --param since=2026-02-01")));
    CLI::Option* flow = WithEngine(run).get_option("FLOW")->required(false);
    CLI::Option* node = run.add_option("--node", arguments_.node, "Run only this output")->type_name("ID");
    run.add_option("--group", arguments_.group,
                   "In place of FLOW: update a group's datasets, each after those it reads")
        ->type_name("NAME")
        ->excludes(flow)
        ->excludes(node);
    run.add_flag("--full-refresh", arguments_.full_refresh, "Forget the cursors and replace the rows of their tables");
    run.add_flag("--force", arguments_.force,
                 "Pass a guard, refresh a table that another cursor feeds, or keep a cursor whose source has moved");

    run.add_flag("--strict", arguments_.strict, "Fail on a warning, before anything commits");
    run.add_flag("--follow", arguments_.follow, "Go on applying changes, or polling incremental inputs, until stopped")
        ->excludes("--group");

    run.add_flag("--dry-run", arguments_.dry_run, "Show what would change, and change nothing")
        ->excludes("--group")
        ->excludes("--follow");
    CLI::App& copy = WithJson(Add("copy", CopyCommand, "Copy tables or a file, with no flow",
                                  "copy mysql://etl@db/shop shop.db --table 'order*'"));
    copy.add_option("SOURCE", arguments_.source, "A URL, a connection's name or a file")->required()->type_name("");
    copy.add_option("TARGET", arguments_.target, "The same; in a file's name, ${table} is the table's")
        ->required()
        ->type_name("");
    copy.add_option("--table", arguments_.tables,
                    "The tables that match, by default all; or the table that a file goes into")
        ->type_name("PATTERN")
        ->allow_extra_args(false);
    copy.add_option("--existing", arguments_.existing,
                    "What to do with a table that is already there; needed if it has rows")
        ->check(CLI::IsMember({"keep", "truncate", "rebuild"}))
        ->type_name("");

    WithFormat(
        Add("rejects", RejectsCommand, "Show a run's rejected rows, with the reasons", "rejects 12 --format csv"))
        .add_option("RUN", arguments_.run, "The run's number")
        ->required()
        ->type_name("");

    CLI::App& query = WithTime(WithFormat(
        Add("query", QueryCommand, "Run a read-only query, on the mart by default", "query 'select * from revenue'")));
    query.add_option("SQL", arguments_.sql, "One query, in the connection's dialect")->required()->type_name("");
    query.add_option("--connection", arguments_.connection, "A connection of millrace.yaml")
        ->type_name("NAME")
        ->capture_default_str();
    CLI::App& runs = WithJson(Add("runs", RunsCommand, "Show the latest runs, newest first", "runs revenue"));
    runs.add_option("FLOW", arguments_.flow, "Only this flow's")->type_name("");
    runs.add_option("--limit", arguments_.limit, "How many")->check(Count())->type_name("N")->capture_default_str();
    WithJson(Add("slots", SlotsCommand, "Show the flows' places in their sources' logs, and how much log each keeps",
                 "slots"))
        .add_option("--drop", arguments_.flow, "Drop that flow's, so that its sources keep nothing for it")
        ->type_name("FLOW")
        ->excludes("--json");
    Add("reference", ReferenceCommand, "Print every node and setting", "reference --json-schema > flow.schema.json")
        .add_flag("--json-schema", arguments_.json, "As a JSON Schema of flow files, for editors");
  }

  void DeclareAuditing() {
    CLI::App& undo = WithJson(Add("undo", UndoCommand, "Reverse a run's loads, with their cursors", "undo 12"));
    undo.add_option("RUN", arguments_.run, "The run's number")->required()->type_name("");
    WithParameters(undo);
    CLI::App& verify = WithJson(WithFlow(
        Add("verify", VerifyCommand, "Compare a flow's tables with what it would produce in full", "verify revenue")));
    verify.add_option("--node", arguments_.node, "Only this write")->type_name("ID");
    verify.add_option("--ignore", arguments_.ignored, "A column not to compare; repeat it for more")
        ->type_name("COLUMN")
        ->allow_extra_args(false);
    verify.add_option("--limit", arguments_.limit, "How many keys of each kind to list")
        ->check(Count())
        ->type_name("N")
        ->capture_default_str();
    verify.add_flag("--repair", arguments_.repair, "Write the missing and different rows, and delete the extra ones");
    CLI::App& why = WithJson(WithFlow(Add("why", WhyCommand, "Show which nodes drop or multiply some input rows",
                                          "why revenue --where 'order_id = 7'")));
    why.add_option("--where", arguments_.sql, "Which rows, in SQL")->required()->type_name("CONDITION");
    why.add_option("--node", arguments_.node, "Only this input's")->type_name("ID");
    WithJson(
        WithFlow(Add("lineage", LineageCommand, "Show the source columns of each output column", "lineage revenue")))
        .add_option("--node", arguments_.node, "Of this node, which need not be an output")
        ->type_name("ID");
  }

  void DeclareMart() {
    names_.emplace_back("mart");
    CLI::App& mart = *app_.add_subcommand("mart", "Look at and look after the built-in store")->require_subcommand(1);
    mart.footer("Example: millrace mart batches sales");
    const auto add = [&](const char* name, Command command, const char* description, const std::string& example) {
      mart_names_.emplace_back(name);
      CLI::App& sub = *mart.add_subcommand(name, description)->footer("Example: millrace mart " + example);
      sub.callback([this, command] { command_ = command; });
      if (command != MartListCommand)
        sub.add_option("TABLE", arguments_.table, "A table of the mart")->required()->type_name("");
      return &WithJson(sub);
    };
    add("list", MartListCommand, "Show the tables", "list");
    add("batches", MartBatchesCommand, "Show a table's loads, oldest first", "batches sales");
    add("files", MartFilesCommand, "Show a table's data files", "files sales --json");
    CLI::App& drop_batch = *add("drop-batch", MartDropBatchCommand,
                                "Remove an appended batch, or undo the latest of any kind", "drop-batch sales 12");
    drop_batch.add_option("BATCH", arguments_.batch, "The batch's number")->required()->type_name("");
    drop_batch.add_flag("--dry-run", arguments_.dry_run, "Show what that would do, and change nothing");
    add("drop", MartDropCommand, "Delete a table with all of its batches, for good", "drop sales");
    add("rename", MartRenameCommand, "Rename a table, with its batches and cursors", "rename sales sales_2026")
        ->add_option("NAME", arguments_.target, "The new name")
        ->required()
        ->type_name("");
    add("compact", MartCompactCommand, "Merge a table's small files; batches and labels stay", "compact sales");
    add("vacuum", MartVacuumCommand, "Delete the files that a table no longer needs", "vacuum sales --retain 1d")
        ->add_option("--retain", arguments_.retain,
                     "Keep what was replaced this recently; by default the table's 7 days, and the latest batch")
        ->type_name("TIME");
  }

  void DeclareDatasets() {
    names_.emplace_back("dataset");
    CLI::App& dataset =
        *app_.add_subcommand("dataset", "Look at a dataset, or update its fields")->require_subcommand(1);
    dataset.footer("Example: millrace dataset sync orders");
    const auto add = [&](const char* name, Command command, const char* description) {
      CLI::App& sub = *dataset.add_subcommand(name, description)->callback([this, command] { command_ = command; });
      sub.add_option("NAME", arguments_.flow, "The dataset's flow")->required()->type_name("");
      return &WithJson(sub);
    };
    WithTime(*add("sync", DatasetSyncCommand, "Update its fields from the source, and show which flows that affects"));
    add("show", DatasetShowCommand, "Show its fields");
  }

  void DeclareServing() {
    CLI::App& schedule = Add("schedule", ScheduleCommand, "Show when a flow is next run", "schedule revenue --count 3");
    schedule.add_option("FLOW", arguments_.flow, "A flow's name in flows/, or its path")->required()->type_name("");
    schedule.add_option("--count", arguments_.count, "How many times")
        ->check(CLI::Range(1, 100'000).description(""))
        ->type_name("N")
        ->capture_default_str();
    schedule.add_option("--now", arguments_.now, "Those after this one")->type_name("TIME");
    CLI::App& serve = Add("serve", ServeCommand, "Run the scheduler and the API", "serve --port 8080");
    serve.add_option("--host", arguments_.host, "The address to listen on")->type_name("HOST")->capture_default_str();
    serve.add_option("--port", arguments_.port, "0 takes any that is free")
        ->check(CLI::Range(0, 65535).description(""))
        ->type_name("N")
        ->capture_default_str();
    Add("password", PasswordCommand, "Give a user of the server a new password, and print it", "password admin")
        .add_option("USER", arguments_.user, "The user's name")
        ->required()
        ->type_name("");
    // What the server starts. It has no group, so the help leaves it out.
    CLI::App& worker = *app_.add_subcommand("worker")->group("")->callback([this] { command_ = WorkerCommand; });
    worker.add_option("--parent", arguments_.parent)->required();
    worker.add_option("--run", arguments_.run);
  }

  void DeclareUpkeep() {
    Add("backup", BackupCommand, "Copy the workspace and its mart, also while they are in use", "backup ../monday")
        .add_option("FOLDER", arguments_.target, "A new folder")
        ->required()
        ->type_name("");
    Add("restore", RestoreCommand, "Make a workspace from a backup, in an empty folder", "-C shop restore monday")
        .add_option("FOLDER", arguments_.source, "The backup")
        ->required()
        ->type_name("");
    Add("completion", nullptr, "Print a script that completes commands in a shell", "completion bash")
        .add_option("SHELL", shell_, "The shell")
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}))
        ->type_name("");
  }

  static CLI::Validator Count() { return CLI::Range(std::int64_t{1}, std::int64_t{1'000'000'000'000}).description(""); }

  [[noreturn]] void Refuse(const CLI::ParseError& error, std::span<char*> words) const {
    const std::vector<CLI::App*> given = app_.get_subcommands();
    std::string message = fmt::format("{}. See 'millrace {}--help'.", WithoutPasswords(error.what()),
                                      given.empty() ? "" : given[0]->get_name() + " ");
    if (const auto rest = app_.remaining(); given.empty() && !rest.empty() && !rest[0].starts_with('-')) {
      message = fmt::format("Unknown command {}.{}", Excerpt(WithoutPasswords(rest[0])), Suggest(rest[0], names_));
    }
    if (!given.empty() && given[0]->get_name() == "mart" && given[0]->get_subcommands().empty()) {
      const std::vector<std::string> rest = app_.remaining(true);
      message = "Name a command of the mart." + Suggest(rest.empty() ? "" : rest[0], mart_names_);
    }
    const bool wants_json = std::ranges::count(words, std::string_view("--json")) > 0;
    if (wants_json && !given.empty() && given[0]->get_name() == "run") ReportUnstartedRun(arguments_, message);
    throw Error(ErrorKind::kInvalid, message);
  }

  CLI::App app_{"Millrace moves and reshapes data, exactly.", "millrace"};
  Arguments arguments_;
  Command command_ = nullptr;
  std::string shell_;
  std::vector<std::string> names_;
  std::vector<std::string> mart_names_;
};

}  // namespace

int Execute(std::span<char*> words) { return CommandLine().Execute(words); }

}  // namespace millrace::cli
