#pragma once

#include <string>

#include "server/call.h"

// Keeps an imported dataset and its copy together as flows are made and renamed. By default the copy is the mart's
// table of the dataset's name.
namespace millrace::server {

// The 409 for a dataset whose copy would take the place of a table of the mart. The query `replace=true` allows that.
class TableTaken : public Refusal {
 public:
  explicit TableTaken(std::string table);
  const std::string& table() const { return table_; }

 private:
  std::string table_;
};

// Whether the mart has a table of that plain name, whoever may see it.
bool MartHasTable(Call& call, const std::string& name);
// Throws unless the caller has that permission on the mart's table of that plain name.
void RequireOnMart(Call& call, const std::string& table, Permission wanted);

// Call it before saving `flow`, in place of `former` or with null as a new one. If that makes it take a table that is
// not its own copy, this throws TableTaken, or drops the table if the caller has asked to replace it.
void MakeRoomForCopy(Call& call, const Flow& flow, const Outline* former);

// Call it before renaming the flow. It moves the copy to the new name, or, where the store cannot do that, returns the
// flow's text with the copy's table named in it. Otherwise it returns `text`.
std::string CarryCopyAlong(Call& call, const Outline& flow, const std::string& text, const std::string& new_name);

}  // namespace millrace::server
