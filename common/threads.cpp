#include "common/threads.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>
#include "common/error.h"
#include "common/log.h"

namespace cairn {

bool sleep_unless_stopped(SteadyClock::duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

void repeat_quietly(const std::string& what, SteadyClock::duration interval, const std::stop_token& stop,
                    const std::function<void()>& task) {
  std::string last_said;
  do {
    try {
      task();
      last_said.clear();
    } catch (const std::exception&) {
      const std::string cause = current_error().what();
      if (std::exchange(last_said, cause) != cause) log::warning("cannot {}: {}", what, cause);
    }
  } while (sleep_unless_stopped(interval, stop));
}

void in_parallel(unsigned count, const std::stop_token& stop,
                 const std::function<void(unsigned, const std::stop_token&)>& work) {
  std::stop_source all;
  const std::stop_callback on_stop(stop, [&] { all.request_stop(); });
  std::exception_ptr first_failure;
  std::once_flag failed;
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (unsigned number = 0; number < count; ++number) {
      threads.emplace_back([&, number] {
        try {
          work(number, all.get_token());
        } catch (const std::exception&) {
          std::call_once(failed, [&] { first_failure = std::current_exception(); });
          all.request_stop();
        }
      });
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace cairn
