#include "common/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>

#include "common/error_catalogue.h"

namespace cairn {

Error::Error(ErrorCode error_code, const std::string& message, std::string detail_text, std::string hint_text)
    : runtime_error(message), code(error_code), detail(std::move(detail_text)), hint(std::move(hint_text)) {}

bool Error::transient() const { return explain(code).effect == ErrorEffect::retries; }

std::string Error::render() const {
  std::string text = fmt::format("{} {}: {}", explain(code).effect == ErrorEffect::warns ? "WARNING" : "ERROR",
                                 code_name(code), what());
  if (!detail.empty()) text += "\nDETAIL: " + detail;
  if (!hint.empty()) text += "\nHINT: " + hint;
  return text;
}

std::string code_name(ErrorCode code) { return fmt::format("CAIRN-{}", static_cast<int>(code)); }

Error file_error(std::string_view action, const std::string& path, int cause) {
  const ErrorCode code = cause == ENOSPC || cause == EDQUOT ? kDiskFull : cause == EIO ? kSyncFailed : kFileAccess;
  return {code, fmt::format("cannot {} \"{}\": {}", action, path, std::generic_category().message(cause)), "",
          std::string(explain(code).remedy)};
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::filesystem::filesystem_error& error) {
    return file_error("use", error.path1(), error.code().value());
  } catch (const std::bad_alloc&) {
    return {kOutOfMemory, "out of memory"};
  } catch (const std::exception& error) {
    return {kInternal, error.what()};
  }
}

}  // namespace cairn
