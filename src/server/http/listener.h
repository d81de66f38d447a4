#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

// HTTP and TLS. Nothing else includes the library, which is slow to compile.
namespace millrace::http {

// Takes some bytes, and says whether it wants more.
using Receiver = std::function<bool(std::string_view bytes)>;

struct Request {
  std::string method;
  std::string path;  // Still percent-encoded.
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // By names in lower case.
  std::string address;
  std::optional<std::uint64_t> length;  // Of the body, if it is announced.
  // Streams the body, once. False unless all of it was taken.
  std::function<bool(const Receiver&)> read_body;
  std::function<bool()> is_abandoned;

  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct Response {
  int status = 200;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;
  std::string body;
  // In place of the body. It is called after the handler has returned.
  std::function<void(const Receiver& send)> stream;
};

struct Address {
  std::string host;
  int port = 0;             // 0 for any that is free.
  std::string certificate;  // PEM files. With none it speaks plain HTTP.
  std::string key;
};

class Listener {
 public:
  // Takes the port, or throws. `handle` is called from many threads, and must not throw.
  Listener(const Address& address, std::function<Response(const Request&)> handle);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const { return port_; }
  // Returns once it is stopped and every request has been answered.
  void Serve(const std::stop_token& stop);

 private:
  struct Server;
  std::unique_ptr<Server> server_;
  int port_;
};

}  // namespace millrace::http
