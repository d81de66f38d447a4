#include "connectors/mongodb/ledger.h"

#include "base/packed.h"
#include "base/text.h"

namespace millrace::mongodb {
namespace {

constexpr const char* kLedger = "_millrace_loads";
constexpr int kFormat = 1;
constexpr std::size_t kPartBytes = std::size_t{4} << 20;
constexpr std::array<std::string_view, 4> kActions{"create", "replace", "insert", "upsert"};

// The types that a flow cannot name.
const std::vector<std::pair<std::string, Type>>& OtherTypes() {
  static const std::vector<std::pair<std::string, Type>> kTypes{
      {"null", {Kind::kNull}},
      {"numeric", {Kind::kNumeric}},
      {"objectId", Type::ObjectId()},
      {"extendedJson", {.kind = Kind::kJson, .flavour = Flavour::kExtendedJson}}};
  return kTypes;
}

void PackType(const Type& type, Packer& out) {
  if (!type.IsNested()) {
    const auto other = std::ranges::find(OtherTypes(), type, &std::pair<std::string, Type>::second);
    return out.Text(other != OtherTypes().end() ? other->first : TypeName(type));
  }
  const std::size_t opened = out.Open(type.kind == Kind::kList ? Tag::kList : Tag::kStruct);
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    if (type.kind == Kind::kStruct) out.Text(type.names[i]);
    PackType(type.children[i], out);
  }
  out.Close(opened);
}

Type ReadType(Packed value) {
  if (value.tag() == Tag::kList && !value.Text().empty()) return Type::List(ReadType(*value.Items()));
  if (value.tag() != Tag::kStruct) {
    const auto other = std::ranges::find(OtherTypes(), TextOf(value), &std::pair<std::string, Type>::first);
    return other != OtherTypes().end() ? other->second : ParseTypeName(TextOf(value)).value_or(Type{Kind::kNull});
  }
  Type type{Kind::kStruct};
  for (const auto [name, field] : value.Fields()) {
    type.names.emplace_back(name);
    type.children.push_back(ReadType(field));
  }
  return type;
}

// A state may be larger than a document.
std::string PartName(const std::string& load, std::size_t cursor, std::size_t part) {
  return fmt::format("{}/{}/{}", load, cursor, part);
}

}  // namespace

Ledger::Ledger(Client& client, std::string collection) : client_(client), collection_(std::move(collection)) {
  for (const Bson& entry : client.All(Bson("find", kLedger).Add("filter", Bson("_id", collection_)))) entry_ = entry;
  if (entry_.Integer("format") > kFormat)
    throw Error(ErrorKind::kInvalid, "A later Millrace has loaded the collection {}. Upgrade this one to go on.",
                Excerpt(collection_));
  revision_ = entry_.Integer("revision");
  current_ = Read(entry_.Part("current"));
  if (!entry_.Has("intent")) return;
  Intent intent{.action = static_cast<Intent::Action>(std::ranges::find(kActions, entry_.Text("intent.action")) -
                                                      kActions.begin()),
                .keys = entry_.Part("intent.keys").Keys(),
                .next = Read(entry_.Part("intent.next"))};
  intent_ = std::move(intent);
}

Contents Ledger::Read(const Bson& stored) {
  Contents contents{.load = stored.Text("load"), .uuid = stored.Text("uuid"), .has_rows = stored.Truth("has_rows")};
  if (Packer types; PackJson(stored.Text("types"), types)) contents.written = ReadType(types.At());
  return contents;
}

Contents Ledger::ContentsOf(const std::optional<Collection>& collection, bool with_cursors) const {
  const bool is_renamed =
      collection && intent_ && intent_->next.uuid == collection->uuid && current_.uuid != collection->uuid;
  Contents contents = is_renamed ? intent_->next : current_;
  if (!collection || collection->uuid != contents.uuid) return {};
  if (!with_cursors) return contents;
  for (const Bson& cursor : entry_.Parts(is_renamed ? "intent.next.cursors" : "current.cursors")) {
    std::string state;
    for (std::int64_t part = 0; part < cursor.Integer("parts"); ++part) {
      const auto found = client_.All(
          Bson("find", kLedger).Add("filter", Bson("_id", PartName(contents.load, contents.cursors.size(), part))));
      if (found.empty()) throw CursorMoved();
      state += found[0].Text("state");
    }
    contents.cursors.push_back({cursor.Text("id"), state});
  }
  return contents;
}

bool Ledger::Propose(const Intent& intent) {
  const Contents& next = intent.next;
  std::vector<Bson> cursors;
  for (const StoredCursor& cursor : next.cursors) {
    std::int64_t part = 0;
    for (std::size_t start = 0; start < cursor.state.size(); start += kPartBytes) {
      Bson document("_id", PartName(next.load, cursors.size(), part++));
      document.Add("load", next.load).AddBytes("state", std::string_view(cursor.state).substr(start, kPartBytes));
      client_.Write(Bson("insert", kLedger).Add("documents", std::vector{document}));
    }
    cursors.push_back(Bson("id", cursor.id).Add("parts", part));
  }
  Packer types;
  PackType(next.written, types);
  Bson contents("load", next.load);
  contents.Add("uuid", next.uuid)
      .Add("types", TextOf(types.At()))
      .Add("has_rows", next.has_rows)
      .Add("cursors", cursors);
  Bson keys;
  for (const std::string& key : intent.keys) keys.Add(key, 1);
  const Bson stored =
      Bson("action", kActions.at(static_cast<std::size_t>(intent.action))).Add("keys", keys).Add("next", contents);
  if (Replace(Bson("current", entry_.Part("current")).Add("intent", stored))) return true;
  DeleteStates(next.load);
  return false;
}

bool Ledger::Conclude(bool is_done) {
  if (!Replace(Bson("current", entry_.Part(is_done ? "intent.next" : "current")))) return false;
  DeleteStates(entry_.Text(is_done ? "current.load" : "intent.next.load"));
  return true;
}

// An entry at another revision does not match, and the upsert then collides with it.
bool Ledger::Replace(Bson entry) {
  entry.Add("format", kFormat).Add("revision", revision_ + 1);
  const Bson update =
      Bson("q", Bson("_id", collection_).Add("revision", revision_)).Add("u", entry).Add("upsert", true);
  try {
    client_.Write(Bson("update", kLedger).Add("updates", std::vector{update}));
    return true;
  } catch (const ServerError& error) {
    if (error.code != ServerError::kDuplicateKey) throw;
    return false;
  }
}

void Ledger::DeleteStates(const std::string& load) {
  client_.Write(Bson("delete", kLedger).Add("deletes", std::vector{Bson("q", Bson("load", load)).Add("limit", 0)}));
}

}  // namespace millrace::mongodb
