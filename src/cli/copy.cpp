#include "cli/copy.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/copy_advice.h"
#include "plan/connections.h"
#include "runner/load_job.h"

namespace millrace::cli {
namespace {

// The name of the connection that `end` stands for, which is added to the request if need be. Empty for a file of rows.
std::string ConnectionOf(const std::string& end, const std::string& role, const Workspace& workspace,
                         const Registry& registry, RunRequest& request) {
  if (end == kMartName || workspace.connections.contains(end)) return end;
  if (const std::string url = UrlOf(end, registry); !url.empty()) {
    std::string name = role;
    while (workspace.connections.contains(name)) name += '_';
    request.connections[name] = {.url = url, .output = true};
    return name;
  }
  if (Path(end).has_extension() && WithoutPasswords(end) == end) return "";
  std::vector<std::string> names{kMartName};
  for (const auto& entry : workspace.connections) names.push_back(entry.first);
  throw Error(ErrorKind::kInvalid,
              Message("copy.unknown_end", "The {role} {name} is not a URL, a file with a known ending or a connection.",
                      role, Excerpt(WithoutPasswords(end)))
                  .Then(Suggestion(end, names)));
}

Document ListOf(std::string key, const std::vector<std::string>& texts) {
  Document list{.form = Document::Form::kList, .key = std::move(key)};
  for (const std::string& text : texts) list.items.push_back(Text("", text));
  return list;
}

// Names the table that a file goes into, which by default is `orders` for `orders.csv.gz`.
std::string TableFor(const Path& file, const std::vector<std::string>& given) {
  if (given.size() > 1) throw Error::Invalid("copy.many_tables", "A file goes into one table, so give --table once.");
  const std::string stem = (file.extension() == ".gz" ? file.stem() : file).stem();
  if (given.empty() && stem.find_first_of("*?") != std::string::npos)
    throw Error::Invalid("copy.no_table", "Name the table for these files with --table.");
  return given.empty() ? TableName{"", stem}.Text() : given[0];
}

// Tells how the connection has schemas. A file has none, and nor has a connection whose mistake the run will report.
Schemas SchemasOf(const std::string& connection, const RunRequest& request, const Registry& registry) {
  if (connection.empty()) return Schemas::kNone;
  try {
    const Workspace workspace = OpenWorkspace(request);
    const Environment environment = workspace.NewEnvironment(request.invocation.stop);
    return Connections(workspace, registry, environment).ToRead(connection, {}).Require<TableFacet>().schemas();
  } catch (const Error&) {
    return Schemas::kNone;
  }
}

// What a copy must not do to the tables of its target, though a flow may.
class TargetCheck {
 public:
  TargetCheck(Evaluation& evaluation, const std::string& source, const std::string& target)
      : flow_(evaluation.flow()),
        connections_(evaluation.connections()),
        target_(connections_.ToRead(target, {}).Require<TableFacet>()) {
    if (source.empty() || target_.schemas() != Schemas::kInside) return;
    for (const BaseTable& table : target_.BaseTables()) {
      if (!table.heirs.empty()) target_parents_.insert(target_.TableKey(table.name.Text()));
    }
    if (target_parents_.empty()) return;
    for (BaseTable& table : connections_.ToRead(source, {}).Require<TableFacet>().BaseTables())
      source_heirs_[table.name.Sql()] = std::move(table.heirs);
  }

  void Check(const Plan::Output& output, bool may_have_rows) {
    if (const auto& table = flow_.Node(output.node).table) {
      const std::string key = target_.TableKey(output.write.request.table);
      RefuseSecondSource(key, *table, output);
      if (target_parents_.contains(key)) RequireHeirsCopied(flow_.Node(output.node), *table);
    }
    if (may_have_rows || !output.table->Inspect(true).has_rows) return;
    throw Error::Invalid("copy.has_rows",
                         "There are rows in {table} already. Say what becomes of them: '--existing truncate' replaces "
                         "them, '--existing rebuild' replaces the table, and '--existing keep' adds to them.",
                         output.Describe());
  }

 private:
  void RefuseSecondSource(const std::string& key, const TableName& table, const Plan::Output& output) {
    const auto [earlier, is_first] = sources_.emplace(key, table.Text());
    if (is_first) return;
    throw Error::Invalid(
        "copy.same_target",
        "The tables {first} and {second} would both go into {target}. Choose one of them with --table.",
        Excerpt(earlier->second), Excerpt(table.Text()), output.Describe());
  }

  // The rows of an heir that is not copied come with its parent's, and the target's own heir may have them too.
  void RequireHeirsCopied(const FlowNode& node, const TableName& table) {
    for (const TableName& heir : source_heirs_[table.Sql()]) {
      if (std::ranges::count(node.heirs_read_apart, heir.Sql(), &TableName::Sql) > 0) continue;
      throw Error::Invalid("copy.heir_left_out",
                           "The rows of {heir} would go into the target's {table}, which has heirs of its own. Name it "
                           "with --table too.",
                           Excerpt(heir.Text()), Excerpt(table.name));
    }
  }

  const Flow& flow_;
  Connections& connections_;
  TableFacet& target_;
  std::set<std::string> target_parents_;
  std::map<std::string, std::vector<TableName>> source_heirs_;
  std::map<std::string, std::string> sources_;  // By the key of their target.
};

}  // namespace

std::string UrlOf(const std::string& end, const Registry& registry) {
  if (end.find("://") != std::string::npos || FindConnector(registry.connectors, end) != nullptr) return end;
  const std::string ending = FoldCase(Path(end).extension().string());
  for (const Connector& connector : registry.connectors) {
    if (std::ranges::count(connector.url.file_endings, ending) > 0) return connector.schemes.at(0) + ":" + end;
  }
  return "";
}

RunRequest CopyRequest(const Arguments& arguments, const Registry& registry) {
  const Workspace workspace = OpenWorkspace(arguments.workspace);
  // Different copies may run at once, and the same one may not.
  const std::string digest =
      Digest(WithoutPasswords(arguments.source + " " + arguments.target) + " " + Join(arguments.tables));
  RunRequest request{
      .workspace = arguments.workspace, .flow = "copy-" + digest.substr(0, 8), .invocation = {.stop = arguments.stop}};
  const std::string from = ConnectionOf(arguments.source, "source", workspace, registry, request);
  const std::string to = ConnectionOf(arguments.target, "target", workspace, registry, request);

  Document source = Mapping("source", {Text("type", "file"), Text("path", arguments.source)});
  if (!from.empty()) {
    const std::vector<std::string> all{SchemasOf(from, request, registry) == Schemas::kInside ? "*.*" : "*"};
    source.items = {Text("type", "table"), Text("connection", from),
                    ListOf("tables", arguments.tables.empty() ? all : arguments.tables)};
  }
  Document target =
      Mapping("target", {Text("type", "export"), Text("input", "source"), Text("path", arguments.target)});
  if (!to.empty()) {
    const char* each = SchemasOf(to, request, registry) == Schemas::kNone ? "${table}" : "${table_schema}.${table}";
    target.items = {Text("type", "write"),
                    Text("input", "source"),
                    Text("connection", to),
                    Text("table", from.empty() ? TableFor(arguments.source, arguments.tables) : each),
                    Text("existing", arguments.existing.empty() ? "keep" : arguments.existing),
                    Text("on_empty", "run")};
    if (!from.empty()) target.items.push_back(Text("heirs", "keep"));
  }
  request.document = FlowOf({source, target});
  request.adapt = [from, to, may_have_rows = !arguments.existing.empty()](Evaluation& evaluation, LoadJob& job) {
    evaluation.environment().is_copy = true;
    if (to.empty()) return;
    if (!from.empty())
      job.advise = [=, &evaluation](const Plan& plan) { return LeftBehindByCopy(evaluation, plan, from); };
    job.before_write = [=, &evaluation](const Plan& plan) {
      TargetCheck check(evaluation, from, to);
      for (const Plan::Output& output : plan.outputs) AsNode(output.node, [&] { check.Check(output, may_have_rows); });
    };
  };
  return request;
}

}  // namespace millrace::cli
