// A process's report file, or standard error until one is opened.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <functional>
#include <string_view>

namespace cairn::log {

enum class Level { info, notice, warning, error };

enum class Format { text, json };

// "INFO", "WARNING" or "ERROR"
std::string_view severity(Level level);

// Call these two before other threads run.
void open_report(const std::filesystem::path& path, bool also_to_stderr, Format format);
void divert(std::function<void(Level, std::string_view)> take);

void write(Level level, std::string_view text);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

// For the user of a command, who is not shown info().
template <class... Args>
void notice(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::notice, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cairn::log
