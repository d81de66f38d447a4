#include "cli/copy.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "cli/console.h"

namespace millrace::cli {
namespace {

bool IsUrl(const std::string& end, const Registry& registry) {
  return end.find("://") != std::string::npos ||
         std::ranges::any_of(registry.connectors, [&](const Connector& connector) {
           return std::ranges::any_of(connector.schemes,
                                      [&](const std::string& scheme) { return end.starts_with(scheme + ":"); });
         });
}

// The name of the connection that `end` stands for, which is added to the request if need be. Empty for a file of rows.
std::string ConnectionOf(const std::string& end, const std::string& role, const Workspace& workspace,
                         const Registry& registry, RunRequest& request) {
  if (end == kMartName || workspace.connections.contains(end)) return end;
  const std::string ending = FoldCase(Path(end).extension().string());
  const bool is_url = IsUrl(end, registry);
  if (is_url || ending == ".db" || ending == ".sqlite" || ending == ".sqlite3") {
    std::string name = role;
    while (workspace.connections.contains(name)) name += '_';
    request.connections[name] = {.url = is_url ? end : "sqlite:" + end, .output = true};
    return name;
  }
  if (!ending.empty() && WithoutPasswords(end) == end) return "";
  std::vector<std::string> names{kMartName};
  for (const auto& entry : workspace.connections) names.push_back(entry.first);
  throw Error(ErrorKind::kInvalid, "The {} {} is not a URL, a file with a known ending or a connection.{}", role,
              Excerpt(WithoutPasswords(end)), Suggest(end, names));
}

Document ListOf(std::string key, const std::vector<std::string>& texts) {
  Document list{.form = Document::Form::kList, .key = std::move(key)};
  for (const std::string& text : texts) list.items.push_back(Text("", text));
  return list;
}

// Of `orders.csv.gz`, `orders`.
std::string TableFor(const Path& file, const std::vector<std::string>& given) {
  if (given.size() > 1) throw Error(ErrorKind::kInvalid, "A file goes into one table, so give --table once.");
  const std::string stem = (file.extension() == ".gz" ? file.stem() : file).stem();
  if (given.empty() && stem.find_first_of("*?") != std::string::npos)
    throw Error(ErrorKind::kInvalid, "Name the table for these files with --table.");
  return given.empty() ? TableName{"", stem}.Text() : given[0];
}

}  // namespace

Document Mapping(std::string key, std::vector<Document> items) {
  return {.form = Document::Form::kMap, .items = std::move(items), .key = std::move(key)};
}

Document Text(std::string key, std::string text) {
  return {.form = Document::Form::kText, .text = std::move(text), .key = std::move(key)};
}

Document FlowOf(std::vector<Document> nodes) { return Mapping("", {Mapping("nodes", std::move(nodes))}); }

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
    source.items = {Text("type", "table"), Text("connection", from),
                    ListOf("tables", arguments.tables.empty() ? std::vector<std::string>{"*"} : arguments.tables)};
  }
  Document target =
      Mapping("target", {Text("type", "export"), Text("input", "source"), Text("path", arguments.target)});
  if (!to.empty()) {
    target.items = {Text("type", "write"),
                    Text("input", "source"),
                    Text("connection", to),
                    Text("table", from.empty() ? TableFor(arguments.source, arguments.tables) : "${table}"),
                    Text("existing", arguments.existing),
                    Text("on_empty", "run")};
  }
  request.document = FlowOf({source, target});
  return request;
}

}  // namespace millrace::cli
