// cairn discards.
#include "tools/admin/discards.h"

#include <boost/json.hpp>

#include "common/log.h"
#include "common/text.h"
#include "tools/admin/sources.h"

#include "tools/cli/options.h"

namespace cairn::cli {

int discards(const Deployment& deployment, const Options& options) {
  const admin::Flow flow = admin::load_flow(deployment, parse_group_name(options.name));
  if (flow.sends())
    throw Error(kWrongState, "discards are kept on the target", "",
                "Run this in the deployment that receives the flow.");
  if (options.retry || options.forget) {
    const admin::Settled settled = admin::settle_discards(deployment, flow, options.retry);
    fmt::print("{} {}; {} left.\n", options.retry ? "Retried" : "Forgot", counted(settled.forgotten, "discard"),
               with_commas(settled.left));
    if (!settled.differing.empty()) {
      log::warning("\"cairn verify {}\" still finds differences in {}", flow.name,
                   admin::list_tables(settled.differing));
    }
    return options.retry && settled.left > 0 ? 1 : 0;
  }
  std::uint64_t count = 0;
  admin::read_discards(deployment, flow.replicat, [&](const replicat::Discard& discard) {
    ++count;
    if (!options.json) {
      const std::string place =
          discard.transaction == 0 ? "a load" : fmt::format("transaction {}", discard.transaction);
      return fmt::print("{}  {}  {}: {}\n", format_local(discard.time), discard.state, place, discard.message);
    }
    fmt::print("{}\n", boost::json::serialize(boost::json::object{{"discarded", format_utc(discard.time)},
                                                                  {"transaction", discard.transaction},
                                                                  {"source", discard.source},
                                                                  {"target", discard.target},
                                                                  {"operation", discard.operation},
                                                                  {"sqlstate", discard.state},
                                                                  {"message", discard.message},
                                                                  {"before", boost::json::parse(discard.before)},
                                                                  {"after", boost::json::parse(discard.after)}}));
  });
  if (!options.json) fmt::print("{}.\n", counted(count, "discard"));
  return 0;
}

}  // namespace cairn::cli
