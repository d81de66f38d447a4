#include <ranges>
#include <unordered_map>

#include <algorithm>
#include "base/file.h"
#include "base/text.h"
#include "scripts/built_in_errors.h"
#include "scripts/embedded.h"
#include "scripts/js_host.h"
#include "scripts/js_outline.h"
#include "scripts/js_values.h"

namespace millrace::scripts {
namespace {

constexpr const char* kFunctionStart = "(function (record, context) {";

// Reads the workspace's scripts/*.js, in the order of their names.
std::vector<Code> SharedCode(const Environment& environment) {
  std::vector<Code> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(environment.workspace / "scripts", error)) {
    if (entry.path().extension() != ".js" || entry.path().filename().string().starts_with('.')) continue;
    files.push_back({"scripts/" + entry.path().filename().string(), ReadFile(entry.path()) + "\n"});
  }
  std::ranges::sort(files, {}, &Code::name);
  return files;
}

class JsInterpreter final : public Interpreter {
 public:
  explicit JsInterpreter(const Script& script) : script_(script), js_(script.environment), host_(script, js_) {
    js_.Begin(script.timeout, script.environment.stop);
    try {
      Load();
    } catch (const JsThrown&) {
      throw Error(ErrorKind::kInvalid, TakeFailure().Summary());
    }
  }

  Answers Process(std::span<const Packed> rows, std::span<const Packed> events, const std::stop_token& stop) override {
    js_.Begin(script_.timeout, stop);
    Answers answers;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::size_t start = answers.records.size();
      try {
        js_.Rewind();
        ProcessRow(rows[row], events.empty() ? nullptr : &events[row], row, answers.records);
      } catch (const JsThrown&) {
        answers.records.Truncate(start);
        Failure& failure = answers.failures.emplace_back(TakeFailure());
        failure.row = row;
        if (failure.ends_run || !script_.goes_past_failures) break;
      }
    }
    answers.names = names_;
    answers.keeps_state = CountVariables() > variable_count_;
    return answers;
  }

 private:
  void Load() {
    JSContext* context = js_.context();
    JS_SetContextOpaque(context, this);
    values_ = std::make_unique<JsValues>(js_);
    JsValues& values = *values_;
    const JsValue host = js_.Own(JS_NewCFunction(context, CallHost, "host", 1));
    const JsValue say = js_.NewSay();
    const std::vector<Code> shared_code = SharedCode(script_.environment);
    std::string all = script_.body.text;
    for (const Code& shared : shared_code) all += shared.text;
    const JsValue all_code = js_.Own(JS_NewStringLen(context, all.data(), all.size()));
    const JsValue prelude = js_.Call(js_.Evaluate({kBuiltInName, std::string(Embedded("prelude.js"))}),
                                     {host.get(), say.get(), all_code.get()});
    values.UseClasses(prelude.get());
    for (const char* part : {"dates.js", "calls.js"})
      js_.Call(js_.Evaluate({kBuiltInName, std::string(Embedded(part))}), {host.get(), say.get()});
    for (const Code& shared : shared_code) {
      if (shared.name != script_.body.name && !IsBody(shared)) js_.Evaluate(shared);
    }
    const JsValue body = LoadBody();
    Packer facts;
    script_.PackContext(facts);
    process_ = js_.Call(js_.Get(prelude.get(), "bind"), {body.get(), values.FromPacked(facts.At()).get()});
    for (const Column& column : script_.Given()) {
      const JSAtom key = JS_NewAtomLen(context, column.name.data(), column.name.size());
      AddName(key, column.name);
      JS_FreeAtom(context, key);
    }
    given_.resize(keys_.size());
    KeepShapes();
    for (const Column& column : script_.Given()) is_named_.push_back(Mentions(all, column.name));
    variable_count_ = CountVariables();
  }

  // A pasted script may define the function `process` itself. The code beside that function then runs once.
  JsValue LoadBody() {
    const auto& [name, written] = script_.body;
    const std::string text = written + (written.ends_with('\n') ? "" : "\n");
    if (!JsOutline::Of(text).has_process || !Compiles(text)) return js_.Evaluate({name, kFunctionStart + text + "})"});
    const JsValue outer =
        js_.Evaluate({name, "(function (context) {" + text + ";return [process, given => context = given]})"});
    return js_.Call(
        js_.Evaluate({kBuiltInName, "(([process, share]) => (record, context) => process(record, share(context)))"}),
        {js_.Call(outer, {}).get()});
  }

  // Counts the global variables and the fields of `context`, in which a script may keep state.
  std::size_t CountVariables() const {
    const auto count = [&](const JsValue& object) {
      const JsValues::Keys keys(js_.context(), object.get());
      return static_cast<std::size_t>(keys.end() - keys.begin());
    };
    return count(js_.Own(JS_GetGlobalObject(js_.context()))) + count(js_.Get(process_.get(), "context"));
  }

  // Keeps an object with each prefix of the input's keys alive, so that records need not build their layout. QuickJS
  // shares the layout of objects with the same keys while one of them lives.
  void KeepShapes() {
    constexpr std::size_t kMostKeys = 100;
    for (std::size_t count = 0; count <= std::min(keys_.size(), kMostKeys); ++count) {
      const JsValue& model = held_.emplace_back(values().NewRecord());
      for (const JSAtom key : std::span(keys_).first(count)) {
        if (JS_DefinePropertyValue(js_.context(), model.get(), key, JS_NULL, JS_PROP_C_W_E) < 0) throw JsThrown();
      }
    }
  }

  bool Compiles(const std::string& text) {
    try {
      js_.Evaluate({kBuiltInName, text}, true);
      return true;
    } catch (const JsThrown&) {
      js_.TakeFailure();
      return false;
    }
  }

  // Whether the file is some node's `file`.
  bool IsBody(const Code& code) {
    return Compiles(code.text) ? JsOutline::Of(code.text).has_process : Compiles(kFunctionStart + code.text + "})");
  }

  static JSValue CallHost(JSContext* context, JSValue /*self*/, int count, JSValue* arguments) {
    auto& self = *static_cast<JsInterpreter*>(JS_GetContextOpaque(context));
    try {
      try {
        Packer packed;
        for (const JSValue& argument : std::span(arguments, count)) self.values().ToPacked(argument, packed);
        if (packed.size() > 0 && TextOf(packed.At()) != "log") {
          for (const Packed argument : Packed::Range<false>(packed.bytes()))
            self.values().RefuseRounded(argument, true);
        }
        Packer result;
        self.host_.Call(packed, result);
        const std::int64_t rounded = self.values().rounded_count();
        JsValue value = result.size() == 0 ? JsValue() : self.values().FromPacked(result.At());
        if (self.values().rounded_count() > rounded) self.script_.log->CountRounded("");
        return value.Release();
      } catch (const JsThrown&) {
        throw;
      } catch (const std::exception& error) {
        self.js_.Throw(MessageOf(error));
      }
    } catch (const JsThrown&) {
      if (self.js_.has_timed_out() || self.js_.stop().stop_requested()) JS_SetUncatchableException(context, 1);
      return JS_EXCEPTION;
    }
  }

  void ProcessRow(Packed row, const Packed* event, std::size_t number, Packer& out) {
    JSContext* context = js_.context();
    values().StartRow(out);
    const JsValue record = values().NewRecord();
    std::size_t column = 0;
    for (const Packed value : row.Items()) {
      const std::int64_t rounded = values().rounded_count();
      given_[column] = values().FromPacked(value);
      if (values().rounded_count() > rounded)
        is_named_[column] ? script_.log->CountRounded(names_[column]) : values().PassOverShort(rounded);
      if (JS_DefinePropertyValue(context, record.get(), keys_[column], JS_DupValue(context, given_[column].get()),
                                 JS_PROP_C_W_E) < 0)
        throw JsThrown();
      ++column;
    }
    const JsValue result = event == nullptr ? js_.Call(process_, {record.get()})
                                            : js_.Call(process_, {record.get(), values().FromPacked(*event).get()});
    if (JS_IsArray(context, result.get()) <= 0) return Emit(result.get(), number, out);
    for (std::uint32_t i = 0, length = values().LengthOf(result.get()); i < length; ++i)
      Emit(js_.Own(JS_GetPropertyUint32(context, result.get(), i)).get(), number, out);
  }

  void Emit(JSValue result, std::size_t number, Packer& out) {
    JSContext* context = js_.context();
    if (JS_IsNull(result) != 0 || JS_IsUndefined(result) != 0) return;
    const JsValue record = values().AsRecord(result);
    if (JS_IsUndefined(record.get()) != 0)
      js_.Throw(Message("js.bad_result", "It returned {value}. Return a record, a list of records, or null.",
                        Excerpt(js_.Text(result))));
    const std::size_t opened = out.Open(Tag::kList);
    out.Integer(static_cast<std::int64_t>(number));
    std::size_t ordinal = 0;
    for (const JSPropertyEnum& key : JsValues::Keys(context, record.get())) {
      if (ordinal >= keys_.size() || keys_[ordinal] != key.atom) ordinal = OrdinalOf(key.atom);
      out.Integer(static_cast<std::int64_t>(ordinal));
      const JsValue value = js_.Own(JS_GetProperty(context, record.get(), key.atom));
      if (ordinal < given_.size() && JS_IsObject(value.get()) == 0 &&
          JS_SameValue(context, value.get(), given_[ordinal].get()) != 0) {
        out.Put(Tag::kKept);
      } else {
        field_ = ordinal;
        const std::size_t start = out.size();
        values().ToPacked(value.get(), out);
        // A number that has stayed in its place inside a list or object is restored by comparison with the input.
        values().RefuseRounded(out.At(start), ordinal >= given_.size() || JS_IsObject(given_[ordinal].get()) == 0);
        field_.reset();
      }
      ++ordinal;
    }
    out.Close(opened);
  }

  std::size_t OrdinalOf(JSAtom key) {
    if (const auto known = ordinals_.find(key); known != ordinals_.end()) return known->second;
    const std::string name = values().NameOf(key);
    if (name.empty()) js_.Throw(BuiltInError("empty_name"));
    AddName(key, name);
    return keys_.size() - 1;
  }

  void AddName(JSAtom key, const std::string& name) {
    held_.push_back(js_.Own(JS_AtomToValue(js_.context(), key)));
    ordinals_.emplace(key, keys_.size());
    keys_.push_back(key);
    names_.push_back(name);
  }

  Failure TakeFailure() {
    // QuickJS notes its line only at calls and the like, so a bare loop that has timed out may lie further on.
    const bool has_timed_out = js_.has_timed_out();
    Failure failure = js_.TakeFailure(has_timed_out);
    if (has_timed_out) failure.reason = TimeoutReason(script_);
    if (script_.log->has_skipped_calls())
      failure.reason = Message("script.after_skipped_calls",
                               "{message} (only a run makes writing calls, so they gave nothing here)", failure.reason);
    if (field_) {
      failure.location = Message("script.field", "Field {field}", Excerpt(names_[*field_]));
      field_.reset();
    } else if (failure.location.empty() && !failure.ends_run) {
      failure.location = LineOfOnlyThrow();
    }
    return failure;
  }

  // A thrown value that is no Error has no stack, so its line is known only if one line alone could have thrown it.
  Message LineOfOnlyThrow() const {
    std::vector<std::int64_t> lines;
    std::int64_t number = 0;
    for (const auto part : std::views::split(script_.body.text, '\n')) {
      const std::string_view line(part.begin(), part.end());
      ++number;
      if (Mentions(line, "throw") && !Mentions(line, "Error")) lines.push_back(number);
    }
    return DescribeLine(script_.body.name, lines.size() == 1 ? lines[0] : 0);
  }

  JsValues& values() { return *values_; }

  const Script& script_;
  JsRuntime js_;
  JsHost host_;
  std::unique_ptr<JsValues> values_;
  JsValue process_;
  std::vector<std::string> names_;
  std::vector<JSAtom> keys_;
  std::vector<JsValue> held_;  // Each keeps a key or a shape alive.
  std::unordered_map<JSAtom, std::size_t> ordinals_;
  std::vector<JsValue> given_;
  std::vector<bool> is_named_;  // For each column of the input, whether the code mentions its name.
  std::size_t variable_count_ = 0;
  std::optional<std::size_t> field_;  // The field whose value is being packed, if any.
};

bool JsKeepsState(const Script& script) {
  const auto uses_global = [](const Code& code) {
    return Mentions(code.text, "global") || Mentions(code.text, "globalThis");
  };
  const JsOutline body = JsOutline::Of(script.body.text);
  return uses_global(script.body) || (body.has_process && body.has_variables) ||
         std::ranges::any_of(SharedCode(script.environment), [&](const Code& code) {
           return code.name != script.body.name && (uses_global(code) || JsOutline::Of(code.text).has_variables);
         });
}

}  // namespace

Language JavaScript() {
  return {.start = [](const Script& script) { return std::make_unique<JsInterpreter>(script); },
          .keeps_state = JsKeepsState,
          .has_few_types = true};
}

}  // namespace millrace::scripts
