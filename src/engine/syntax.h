#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "engine/session.h"

// Users' SQL as DuckDB's own parser sees it, and the limits on what it may reach. Mistakes throw kInvalid.
namespace millrace::duck {

using Syntax = nlohmann::json;

// The tree of one scalar expression: no query, window, star or function with effects outside its result.
Syntax ParseExpression(Session& session, const std::string& text);
std::string ExpressionText(Session& session, const Syntax& expression);

// The tree of one SELECT.
Syntax ParseQuery(Session& session, const std::string& sql);
std::string StatementText(Session& session, const Syntax& statement);

// The tree of a plain call.
Syntax CallSyntax(const std::string& function, const std::vector<Syntax>& arguments);

// The tables that one SELECT reads, each once. It is refused if it could read anything else.
std::vector<std::string> TablesOfQuery(Session& session, const std::string& sql);

// Engine::Functions.
std::vector<std::string> DescribeFunctions(Session& session);

}  // namespace millrace::duck
