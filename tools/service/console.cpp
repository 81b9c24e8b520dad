// The files of console/, which are built into the program.
#include "common/error.h"
#include "tools/service/route.h"

namespace cairn::service {

net::Reply console_file(const Call& call) {
  static const std::map<std::string, std::string_view> files{
#include "console_files.inc"
  };
  static const std::map<std::string, std::string> types{
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  const auto file = files.find(call.values.contains("file") ? call.values.at("file") : "index.html");
  if (file == files.end()) throw Error(kNotFound, "the console has no such file");
  return {
      200, std::string(file->second), {{"content-type", types.at(Path(file->first).extension()) + "; charset=utf-8"}}};
}

}  // namespace cairn::service
