#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/clock.h"

namespace cairn::log {
namespace {

constexpr std::size_t kReportBytes = 16 << 20;
constexpr std::size_t kOlderReports = 4;

std::function<void(Level, std::string_view)> destination;

std::string_view label(Level level) {
  return level == Level::warning ? "WARNING: " : level == Level::notice ? "NOTICE: " : "";
}

}  // namespace

std::string_view severity(Level level) {
  return level == Level::error ? "ERROR" : level == Level::warning ? "WARNING" : "INFO";
}

void open_report(const std::filesystem::path& path, bool also_to_stderr, Format format) {
  const auto report = std::make_shared<spdlog::logger>(
      "report", std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path.string(), kReportBytes, kOlderReports));
  if (also_to_stderr) report->sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  report->set_pattern(format == Format::json ? "%v" : "%Y-%m-%d %H:%M:%S.%e  %v");
  report->flush_on(spdlog::level::info);
  divert([report, format, process = path.stem().string()](Level level, std::string_view text) {
    if (format == Format::text) return report->info("{}{}", label(level), text);
    report->info(boost::json::serialize(boost::json::object{
        {"time", format_utc(now())}, {"level", severity(level)}, {"process", process}, {"message", text}}));
  });
}

void divert(std::function<void(Level, std::string_view)> take) { destination = std::move(take); }

void write(Level level, std::string_view text) {
  if (destination) {
    destination(level, text);
  } else if (level != Level::info) {
    fmt::print(stderr, "{}{}\n", label(level), text);
  }
}

}  // namespace cairn::log
