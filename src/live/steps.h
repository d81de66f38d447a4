#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "live/kept_input.h"
#include "sdk/query_splitter.h"

// How each kind of step follows the changes of its inputs. In each function `step` is the tree as its node has built
// it, and `needed` are its columns that later steps use.
namespace millrace::live {

// These keep nothing. The first takes a kNamed, kFilter, kProject or kSpread step, or a fence.
Changes FollowRowByRow(const Rel& step, const Ordinals& needed, Changes input);
Changes FollowSort(Context& context, const StateName& name, const Rel& step, Changes input);
Changes FollowUnion(const Rel& step, const Ordinals& needed, const std::vector<Changes>& inputs);
// Gives the rows other origins, which are computed over `changes.rows`.
void SetOrigins(Changes& changes, const Expr& origin);
// All rows of a tree that no change passes through. Their origins are their `key`, or else their positions.
Changes WholeRows(const Context& context, const Rel& rows, const std::vector<std::size_t>& key);
// Makes `changes` those of a batch that leaves the rows alone.
Changes Unchanged(Changes changes);

Changes FollowJoin(Context& context, const StateName& name, const Rel& step, const Ordinals& needed,
                   const StepInput& left, const StepInput& right);

// For a join whose other side is read whole, and whose rows stay as they were made when that side changes.
bool CanKeepMatches(JoinKind kind, std::size_t changing_side);
Changes FollowOneSide(const Rel& step, const Ordinals& needed, std::size_t side, const Changes& input);

// Computes the touched groups of a kAggregate step again, or the touched partitions of window functions.
Changes FollowGroups(Context& context, const StateName& name, const Rel& step, const StepInput& input);
Changes FollowWindows(Context& context, const StateName& name, const Rel& step, const Ordinals& needed,
                      const StepInput& input);
// For a step that ranks rows of which only the `top` ones go on. It leaves out rows that cannot be among those.
Changes FollowRanks(Context& context, const StateName& name, const Rel& step, const Ordinals& needed,
                    const StepInput& input, const TopRows& top);
Changes FollowLimit(Context& context, const StateName& name, const Rel& step, const StepInput& input);
// For a query that makes each row from one of its input's, or from those of one partition.
Changes FollowSimpleQuery(Context& context, const StateName& name, const Rel& step, const QueryShape& shape,
                          const StepInput& input);
// Runs any query again, if one of its inputs has changed.
Changes FollowQuery(Context& context, const StateName& name, const Rel& step, const std::vector<StepInput>& inputs);

// Whether every result of a kAggregate step follows from running values.
bool HasRunningValues(const Rel& step);
Changes FollowRunningValues(Context& context, const StateName& name, const Rel& step, const StepInput& input);

}  // namespace millrace::live
