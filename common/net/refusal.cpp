#include "common/net/refusal.h"

#include "common/deployment/record.h"
#include "common/text.h"

namespace cairn::net {

Error refusal_in(const Reply& reply, const Address& service) {
  try {
    const boost::json::value message = parse_json(reply.body).at("messages").as_array().back();
    const auto text = [&](std::string_view field) { return std::string(message.at(field).as_string()); };
    const std::string code = text("code");
    return {ErrorCode{parse_number<int>(code.substr(code.find('-') + 1)).value()}, text("title"), text("detail"),
            text("hint")};
  } catch (const std::exception&) {
    return {kPeerUnreachable, fmt::format("{} answered with HTTP status {}", service.place(), reply.status), "",
            "Check that this is the address of \"cairn serve\"."};
  }
}

}  // namespace cairn::net
