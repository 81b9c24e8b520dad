// Creating and deleting Extracts, trails and Replicats. Callers hold the deployment's lock.
#pragma once

#include <optional>
#include <string>

#include "common/deployment/group.h"
#include "replicat/target.h"
#include "trail/trail.h"

namespace cairn::admin {

trail::Trail trail_named(const Deployment& deployment, const std::string& name);
Error no_such_trail(const std::string& name);
// Of a path or a peer, with the loads that were for it.
void forget_reader(const trail::Trail& trail, const std::string& name);
std::unique_ptr<replicat::Target> open_target(const Endpoint& endpoint);
// With the login that its parameter file names.
std::unique_ptr<replicat::Target> open_target(const Deployment& deployment, const Group& replicat);

// It is not saved yet. Throws if the name is taken.
Group new_group(const Deployment& deployment, const std::string& name, GroupKind kind);
// With `begin_now`, a registered Extract leaves out what was committed before this call.
void add_extract(const Deployment& deployment, const std::string& name, bool begin_now, bool beats = false);
void add_trail(const Deployment& deployment, const std::string& trail, const std::string& extract,
               std::optional<std::uint32_t> megabytes);
void add_replicat(const Deployment& deployment, const std::string& name, const std::string& trail,
                  const std::optional<TableName>& checkpoint_table);
// The Replicat passes over commits up to this one, from now on.
void set_after_csn(const Deployment& deployment, Group replicat, Csn csn);

// Also removes the group's slot or checkpoint. With `force`, a database that cannot be reached is only reported.
void delete_group(const Deployment& deployment, const Group& group, bool force);
void delete_trail(const Deployment& deployment, const std::string& trail);

}  // namespace cairn::admin
