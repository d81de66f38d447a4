#pragma once

#include <string>
#include <vector>

#include "flow/workspace.h"
#include "store/run_record.h"
#include "store/team_store.h"

namespace millrace {

// On whose behalf a command works.
struct Actor {
  enum class Kind : std::uint8_t { kOperator, kUser, kOwner };

  Kind kind = Kind::kOperator;  // At the command line, with every right.
  std::string user;
  std::vector<std::string> parameters;  // That the user gives, each as NAME=VALUE.
  bool has_draft = false;               // The flow's text comes from the user, and not from its file.
  bool runs = false;                    // It runs the flow, or says what a run would do.
};

// The workspace with the connections that were made through the server, and with the actor's rights.
Workspace OpenWorkspace(const Path& folder, const Actor& actor = {});
// The same, for a workspace that Workspace::Load has given.
Workspace WithTeam(Workspace workspace, const Actor& actor);

// Who owns it, or else the workspace's `owner`. Empty for nobody. `digest` is that of a flow's text.
std::string OwnerIn(const TeamStore& team, const Workspace& workspace, Owned kind, const std::string& name,
                    const std::string& digest = "");

// `team` must outlive the result.
Person PersonOf(const TeamStore& team, const Workspace& workspace, const User& user);

// Whether the run has this user's rights, and not those of an earlier user of the same name.
bool IsRunOf(const User& user, const Ticket& ticket);
// Whether the person may read all that the run has read, and so the data in its log, messages and rejected rows.
bool MayReadSourcesOf(const Person& person, const RunRecord& run, const TeamStore& team);

// How to reach a connection that a user has given, whose password is `password`.
Workspace::ConnectionEntry EntryFor(const StoredConnection& connection, const std::string& password);

// Replaces the file of a flow in one step. False, with nothing changed, unless its text still has the digest `was`,
// or there is no file and `was` is empty. `before` is called once that is known, while no other can do the same.
bool ReplaceFlowFile(const Workspace& workspace, const Path& file, const std::string& was, const std::string& text,
                     const std::function<void()>& before);
// What that holds meanwhile.
File LockFlowFiles(const Workspace& workspace);

}  // namespace millrace
