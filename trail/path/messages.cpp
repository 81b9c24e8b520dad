#include "trail/path/messages.h"

namespace cairn::trail {

Say take_kind(ByteReader& in, const net::Link& link) {
  const Say kind{in.byte()};
  if (kind != Say::failure) return kind;
  const auto problem = parse_struct<Problem>(in.rest());
  throw Error(problem.error().transient() ? kPeerFailed : kPeerStuck,
              fmt::format("{} says: {}", link.remote(), problem.message), problem.detail, problem.hint);
}

Hello greet(net::Link& link, const Hello& own, const Trail& trail) {
  link.send(message(Say::hello, own));
  std::optional<std::string> answer;
  while (!answer) answer = link.receive(std::chrono::seconds(1));
  ByteReader in(*answer);
  if (take_kind(in, link) != Say::hello) throw Malformed("it does not begin with a greeting");
  auto other = parse_struct<Hello>(in.rest());
  if (other.version != kPathVersion) throw Malformed(fmt::format("it speaks version {}", other.version));
  if (own.incarnation == 0 || other.incarnation == 0 || own.incarnation == other.incarnation) return other;
  throw Error(kOtherTrail, fmt::format("trail {} and the one at {} are not the same", trail.name(), link.remote()),
              fmt::format("Their incarnations are {:x} and {:x}.", own.incarnation, other.incarnation),
              "Send to another trail. If the sender's was made anew, remove the receiving flow or trail first.");
}

}  // namespace cairn::trail
