#include "common/error.h"

#include <fmt/core.h>

#include <filesystem>

namespace cairn {

Error::Error(ErrorCode error_code, const std::string& message, std::string detail_text, std::string hint_text)
    : runtime_error(message), code(error_code), detail(std::move(detail_text)), hint(std::move(hint_text)) {}

std::string Error::render() const {
  std::string text = fmt::format("ERROR CAIRN-{}: {}", code.number, what());
  if (!detail.empty()) text += "\nDETAIL: " + detail;
  if (!hint.empty()) text += "\nHINT: " + hint;
  return text;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::filesystem::filesystem_error& error) {
    return {kFileAccess, fmt::format("cannot use \"{}\": {}", error.path1().string(), error.code().message()), "",
            "Check the path, its permissions and the disk's free space."};
  } catch (const std::exception& error) {
    return {kInternal, error.what()};
  }
}

}  // namespace cairn
