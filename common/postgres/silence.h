// Notices a connection that has gone silent, however long its statements may rightly take.
//
// TCP's keepalives miss a proxy that still acknowledges, and pause while data is under way. So when a call has waited
// for a while with no traffic, the server is asked over a new connection what this one's backend is doing. If the
// server does not answer, or the backend is gone or waits for us, twice running, the connection is cut.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

namespace cairn::postgres {

class SilenceWatch {
 public:
  // Returns whether the backend may still answer. If not, and if told to, it ends the backend, which has locks.
  using Probe = std::function<bool(bool end_backend)>;

  // Lives while a call waits for the server.
  class Waiting {
   public:
    explicit Waiting(SilenceWatch& watch) : watch_(watch) { watch_.waiting_.store(true, std::memory_order_relaxed); }
    Waiting(const Waiting&) = delete;
    ~Waiting() { watch_.waiting_.store(false, std::memory_order_relaxed); }

   private:
    SilenceWatch& watch_;
  };

  // It watches TCP sockets only, and with no patience nothing.
  SilenceWatch(int socket, std::chrono::seconds patience);

  // Until there is a probe, silence alone is enough.
  void ask_with(Probe probe);
  bool has_cut() const { return has_cut_; }

 private:
  void watch(const std::stop_token& stop);
  bool is_silent();

  int socket_;
  std::chrono::seconds patience_;
  std::atomic<bool> waiting_ = false;
  std::atomic<bool> has_cut_ = false;
  std::uint64_t received_ = 0;
  std::uint64_t sent_ = 0;
  std::mutex mutex_;
  Probe probe_;
  std::jthread thread_;
};

}  // namespace cairn::postgres
