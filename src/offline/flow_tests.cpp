#include "offline/flow_tests.h"

#include <algorithm>
#include <functional>

#include "base/clock.h"
#include "base/text.h"
#include "flow/documents.h"
#include "offline/expected_rows.h"
#include "offline/stand_ins.h"
#include "runner/inspect.h"

namespace millrace::offline {
namespace {

constexpr Setting<std::vector<Map<Anything>>> kTestRows{.key = "rows"};
constexpr Setting<std::string> kTestFile{.key = "file"};
constexpr Setting<bool> kOrdered{.key = "ordered"};
constexpr Setting<std::string> kExpectedError{.key = "error"};

// An entry of `given` or `expect` as a map, which a list or a path alone is short for.
Document InFull(const Document& written) {
  if (written.form == Document::Form::kMap) return written;
  Document own = written;
  own.key = written.IsScalar() ? kTestFile.key : kTestRows.key;
  Document map = documents::Mapping(written.key, {std::move(own)});
  map.place = written.place;
  return map;
}

// The settings of the node that reads an entry's rows or file.
Document ReaderOf(Document entry) {
  const auto file = std::ranges::find(entry.items, kTestFile.key, &Document::key);
  const bool is_file = file != entry.items.end();
  if (is_file) file->key = "path";
  entry.items.push_back(documents::Text("type", is_file ? "file" : "values"));
  return entry;
}

// Given rows keep the types that their input declares, unless the test declares its own.
Document WithTypesOf(const FlowNode& node, Document reader) {
  const Document* declared = node.Is(Role::kInput) ? node.settings->Find("types") : nullptr;
  const Document* rows = reader.Find(kTestRows.key);
  if (declared == nullptr || reader.Find(declared->key) != nullptr) return reader;
  Document types = *declared;
  std::erase_if(types.items, [&](const Document& type) {
    const auto lacks = [&](const Document& row) { return row.Find(type.key) == nullptr; };
    return rows != nullptr && !rows->items.empty() && std::ranges::all_of(rows->items, lacks);
  });
  return documents::WithItem(std::move(reader), std::move(types));
}

std::string ExpectedFileId(const std::string& node) { return node + " (expected)"; }

bool Says(const Message& message, const std::string& text) {
  return message.code() == text || message.English().find(text) != std::string::npos ||
         message.In(Locale::kChinese).find(text) != std::string::npos;
}

class TestRun {
 public:
  TestRun(const Flow& flow, const FlowTest& test, const Workspace& workspace, const Registry& registry)
      : flow_(flow), test_(test), workspace_(workspace), registry_(registry) {}

  TestResult Run(Invocation invocation) {
    const Micros start = Now();
    TestResult result{flow_.name(), test_.Get(kTestName), flow_.file(), test_.place().line};
    for (const Entry<Value>& entry : test_.Get(kTestParams))
      invocation.parameters.push_back(entry.key + "=" + entry.value.text.value_or(""));
    if (test_.Has(kTestNow)) invocation.now = test_.Get(kTestNow);
    invocation.engine.reset();
    invocation.substitution.before_connecting = std::bind_front(&TestRun::Substitute, this);
    for (const Entry<Anything>& entry : test_.Get(kExpect)) {
      try {
        Judge(entry.key, InFull(*entry.value.document), invocation, result);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kCancelled) throw;
        if (std::ranges::count(result.failures, error.message()) == 0) result.failures.push_back(error.message());
      }
    }
    result.time = Now() - start;
    return result;
  }

 private:
  void Substitute(Flow& flow) const {
    ApplyGiven(flow, test_, workspace_, registry_);
    for (const Entry<Anything>& entry : test_.Get(kExpect)) {
      Document reader = documents::Without(InFull(*entry.value.document), {kOrdered.key});
      if (reader.Find(kTestFile.key) == nullptr) continue;
      reader.key = ExpectedFileId(entry.key);
      flow.Append(ReaderOf(std::move(reader)), registry_);
      flow.Change(ExpectedFileId(entry.key)).rights = flow.Node(entry.key).rights;
    }
  }

  void RequireWellFormed(const Document& expectation) const {
    std::vector<Problem> problems;
    const auto complain = [&](const Place& place, const Message& message) {
      problems.push_back(Problem::At(flow_.file(), place, "", message));
    };
    const Settings settings(expectation);
    // The other settings of an expected file are those of a `file` node, which checks them.
    if (settings.Has(kTestFile)) return;
    if (Validate(expectation, Codec<Record<kTestRows, kTestFile, kOrdered, kExpectedError>>::Describe(), complain) &&
        settings.Has(kTestRows) == settings.Has(kExpectedError))
      complain(expectation.place, Message("test.one_expectation", "Give one of 'rows', 'file' and 'error'."));
    ThrowIfAny(problems);
  }

  static void RequireGiven(const Flow& flow, const std::string& id) {
    for (const FlowNode* node : flow.Upstream({id})) {
      if (!ReadsConnection(*node) &&
          (!node->traits.is_port || node->forwards || node->settings->Find(kTestRows.key) != nullptr))
        continue;
      const std::string& inner = node->dataset_scope;
      throw Error::Invalid("test.not_given",
                           "A test opens no connection, so node {node} has no rows. Name it under 'given'.",
                           Excerpt(inner.empty() ? node->id : inner.substr(0, inner.size() - 1)));
    }
  }

  void Judge(const std::string& id, const Document& expectation, const Invocation& invocation,
             TestResult& result) const {
    RequireWellFormed(expectation);
    const Settings expected(expectation);
    Meter meter;
    Evaluation evaluation(flow_, workspace_, registry_, invocation, meter);
    RequireGiven(evaluation.flow(), id);
    RowDifferences differences;
    try {
      differences = Compare(evaluation, id, expected);
    } catch (const Error& error) {
      if (!expected.Has(kExpectedError) || error.kind() == ErrorKind::kCancelled) throw;
      if (Says(error.message(), expected.Get(kExpectedError))) return;
      throw Error::Failed("test.other_error",
                          "Node {node} should fail with {expected}, and fails with another error: {error}", Excerpt(id),
                          Excerpt(expected.Get(kExpectedError)), error.message());
    }
    if (expected.Has(kExpectedError)) {
      throw Error::Failed("test.no_error", "Node {node} should fail with {expected}, and does not fail.", Excerpt(id),
                          Excerpt(expected.Get(kExpectedError)));
    }
    if (differences.missing.empty() && differences.unexpected.empty()) return;
    differences.node = id;
    result.failures.push_back(Message(
        "test.rows_differ",
        "Node {node} gives other rows{ordered, select, yes {, or another order,} other {}} than the test expects.",
        Excerpt(id), expected.Get(kOrdered)));
    result.differences.push_back(std::move(differences));
  }

  static RowDifferences Compare(Evaluation& evaluation, const std::string& id, const Settings& expected) {
    PlanRequest request{.targets = {id}, .intent = Intent::kInspect};
    if (expected.Has(kTestFile)) request.targets.push_back(ExpectedFileId(id));
    ThrowIfAny(evaluation.Check(request).problems);
    RowDifferences differences;
    evaluation.Run(request, [&](const Plan& plan) {
      Engine& engine = evaluation.engine();
      // Staging computes every column, so a failure in one that is not compared still counts.
      const Rel& rows = RowsOf(plan, id);
      engine.Stage(rows);
      const std::vector<Document> filed =
          expected.Has(kTestFile) ? RowsAsDocuments(engine, RowsOf(plan, ExpectedFileId(id))) : std::vector<Document>();
      differences = CompareRows(engine, rows, expected.Has(kTestFile) ? filed : expected.ItemsOf(kTestRows),
                                expected.Get(kOrdered));
    });
    return differences;
  }

  const Flow& flow_;
  const FlowTest& test_;
  const Workspace& workspace_;
  const Registry& registry_;
};

}  // namespace

void ApplyGiven(Flow& flow, const FlowTest& test, const Workspace& workspace, const Registry& registry) {
  for (const Entry<Anything>& entry : test.Get(kGiven)) {
    Document reader = WithTypesOf(flow.Node(entry.key), ReaderOf(InFull(*entry.value.document)));
    flow.Change(entry.key).file = flow.file();
    flow.Replace(entry.key, std::move(reader), registry);
  }
  for (const std::string& id : flow.Ids()) {
    if (flow.Node(id).Is(Role::kOutput)) WriteNowhere(flow, id, workspace, registry);
  }
}

std::vector<TestResult> RunTests(const Flow& flow, const Workspace& workspace, const Registry& registry,
                                 const Invocation& invocation, const std::string& only) {
  if (!flow.is_readable()) ThrowIfAny(flow.problems());
  const Workspace offline = workspace.Offline();
  std::vector<TestResult> results;
  for (const FlowTest& test : flow.tests()) {
    if (only.empty() || test.Get(kTestName) == only)
      results.push_back(TestRun(flow, test, offline, registry).Run(invocation));
  }
  return results;
}

}  // namespace millrace::offline
