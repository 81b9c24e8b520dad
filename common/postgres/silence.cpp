#include "common/postgres/silence.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

#include "common/threads.h"

namespace cairn::postgres {
namespace {

using namespace std::chrono_literals;

// More than a replication client's confirmations come to in a second.
constexpr std::uint64_t kLeastUploadBytes = 1024;

}  // namespace

SilenceWatch::SilenceWatch(int socket, std::chrono::seconds patience) : socket_(socket), patience_(patience) {
  if (patience > 0s) thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void SilenceWatch::ask_with(Probe probe) {
  const std::lock_guard lock(mutex_);
  probe_ = std::move(probe);
}

// Looks are counted, not the clock's time, which also passes while this process is suspended.
void SilenceWatch::watch(const std::stop_token& stop) {
  for (auto quiet = 0s; sleep_unless_stopped(1s, stop);) {
    quiet = is_silent() ? quiet + 1s : 0s;
    if (quiet < patience_) continue;
    const bool second_time = quiet > patience_;
    const std::lock_guard lock(mutex_);
    if (probe_ && probe_(second_time)) {
      quiet = 0s;
    } else if (second_time) {
      has_cut_ = true;
      ::shutdown(socket_, SHUT_RDWR);
      return;
    }
  }
}

bool SilenceWatch::is_silent() {
  tcp_info traffic{};
  socklen_t size = sizeof traffic;
  int unread = 0;
  if (::getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &traffic, &size) != 0 || ::ioctl(socket_, FIONREAD, &unread) != 0) {
    return false;
  }
  const bool heard = std::exchange(received_, traffic.tcpi_bytes_received) != traffic.tcpi_bytes_received;
  const bool uploading = traffic.tcpi_bytes_acked - std::exchange(sent_, traffic.tcpi_bytes_acked) >= kLeastUploadBytes;
  return waiting_.load(std::memory_order_relaxed) && !heard && !uploading && unread == 0;
}

}  // namespace cairn::postgres
