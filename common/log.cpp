#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace cairn::log {
namespace {

constexpr std::size_t kReportBytes = 16 << 20;
constexpr std::size_t kOlderReports = 4;

std::unique_ptr<spdlog::logger> report;

}  // namespace

void open_report(const std::filesystem::path& path, bool also_to_stderr) {
  report = std::make_unique<spdlog::logger>(
      "report", std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path.string(), kReportBytes, kOlderReports));
  if (also_to_stderr) report->sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  report->set_pattern("%Y-%m-%d %H:%M:%S.%e  %v");
  report->flush_on(spdlog::level::info);
}

void write(Level level, std::string_view text) {
  const std::string_view label = level == Level::warning ? "WARNING: " : level == Level::notice ? "NOTICE: " : "";
  if (report) {
    report->info("{}{}", label, text);
  } else if (level != Level::info) {
    fmt::print(stderr, "{}{}\n", label, text);
  }
}

}  // namespace cairn::log
