#include "tools/admin/audit.h"

#include <span>

#include "common/events.h"
#include "common/text.h"

namespace cairn::admin {

void audited(const Deployment& deployment, const Caller& caller, const std::vector<std::string>& words,
             std::size_t known, const std::function<void()>& change) {
  const auto record = [&](std::size_t count, std::string_view outcome) {
    std::string action;
    for (const std::string& word : std::span(words).first(count))
      action += (action.empty() || word == "," ? "" : " ") + word;
    record_audit(deployment, {count < words.size() ? action + " ..." : action, outcome, caller.user, caller.address});
  };
  try {
    change();
  } catch (const std::exception&) {
    record(known, current_error().code == kForbidden ? "refused" : "failed");
    throw;
  }
  const auto may_be_secret = [](const std::string& word) {
    return word.find_first_of("@=") != std::string::npos || upper(word).starts_with("PASSWORD");
  };
  record(std::find_if(words.begin() + static_cast<std::ptrdiff_t>(known), words.end(), may_be_secret) - words.begin(),
         "done");
}

}  // namespace cairn::admin
