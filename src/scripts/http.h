#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sdk/environment.h"

namespace millrace::scripts {

struct HttpRequest {
  std::string method;
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<std::string> body;
  std::chrono::milliseconds connect_timeout{};
  std::chrono::milliseconds timeout{};  // For the whole, redirects included.
};

struct HttpResponse {
  int status = 0;
  std::string body;
};

// Reaches only the hosts that the workspace allows. Its errors name a host and never a URL, which may hold a secret.
class HttpClient {
 public:
  explicit HttpClient(const ScriptOptions& options);

  void CheckAllowed(const std::string& url) const;
  // Follows redirects. Another origin is not sent the request's headers.
  HttpResponse Send(HttpRequest request, const std::stop_token& stop);

 private:
  HttpResponse SendOnce(const HttpRequest& request, const std::stop_token& stop);

  const ScriptOptions& options_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace millrace::scripts
