// The exit status that every program shares: 0 done, 1 failed, 2 wrong usage. CLI11 is heavy: include this in main()
// files only.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "common/error.h"
#include "common/log.h"

namespace cairn {

inline int run_command_line(CLI::App& app, int argc, char** argv, const std::function<int()>& body) {
  app.set_version_flag("--version", CAIRN_VERSION);
  // CLI11 quotes stray arguments, and a URL among them may hold a password.
  app.failure_message([](const CLI::App*, const CLI::Error& problem) {
    std::string said = problem.what();
    if (said.find('@') != std::string::npos || said.find("password") != std::string::npos) {
      said = "There is an unexpected argument, which is not shown as it may hold a password.";
    }
    return said + "\nRun with --help for more information.\n";
  });
  try {
    app.parse(argc, argv);
    return body();
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : 2;
  } catch (const std::exception&) {
    const Error error = current_error();
    std::fflush(stdout);
    log::write(log::Level::error, error.render());
    return error.code == kUsage ? 2 : 1;
  }
}

}  // namespace cairn
