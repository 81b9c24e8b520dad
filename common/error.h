// Errors that users see: what failed, the details, and what to do.
// A process retries after a transient error and abends on a permanent one.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace cairn {

// Scripts match on these numbers, so one is never changed or used again. error_catalogue.cpp explains each.
enum ErrorCode : int {
  // 1000s: input and the deployment.
  kInternal = 1000,
  kUsage = 1001,
  kSyntax = 1002,
  kNotFound = 1003,
  kAlreadyExists = 1004,
  kWrongState = 1005,
  kFileAccess = 1006,
  kFileFormat = 1007,
  kTimedOut = 1008,
  kAbended = 1009,
  kDiskFull = 1010,
  kSyncFailed = 1011,
  kDeploymentLost = 1012,
  kOutOfMemory = 1013,
  kDiskFilling = 1014,
  kNoPassword = 1015,
  kNoKey = 1016,
  // 2000s: the trail.
  kTrailDamaged = 2001,
  kTrailVersion = 2002,
  kSegmentMissing = 2003,
  kOtherTrail = 2004,
  kTrailBehind = 2005,
  // 3000s: any database.
  kUnreachable = 3001,
  kServerBusy = 3002,
  kLoginRefused = 3003,
  kPrivilege = 3004,
  kServerSetting = 3005,
  kStatementFailed = 3006,
  kProgramFailed = 3007,
  kSnapshotDelayed = 3008,
  kTableDisturbed = 3009,
  kGaveWay = 3010,
  kNeedsSearchPath = 3011,
  // 4000s: capture.
  kSourceDiverged = 4001,
  kSlotLost = 4002,
  kProtocol = 4003,
  kNotCaptured = 4004,
  kSchemaMoved = 4005,
  kFailoverUnready = 4006,
  // 5000s: apply.
  kRowMissing = 5001,
  kRowDuplicate = 5002,
  kChangeRejected = 5003,
  kTableMismatch = 5004,
  kFenced = 5005,
  kCheckpoint = 5006,
  kCheckpointMoved = 5007,
  kTargetRestored = 5008,
  kDiscardsLeft = 5009,
  kMappingFailed = 5010,

  // 6000s: migrations.
  kObstacles = 6001,
  kTargetHasRows = 6002,
  kMissingOnTarget = 6003,
  kCannotFence = 6004,
  kCutoverUndone = 6005,
  // 7000s: the service and paths.
  kPeerUnreachable = 7001,
  kUnauthorized = 7002,
  kForbidden = 7003,
  kCertificate = 7004,
  kPeerProtocol = 7005,
  kTooManyRequests = 7006,
  kCannotListen = 7007,
  kPeerFailed = 7008,
  kPeerStuck = 7009,
};

struct Error : std::runtime_error {
  Error(ErrorCode error_code, const std::string& message, std::string detail_text = {}, std::string hint_text = {});

  bool transient() const;
  // The ERROR, DETAIL and HINT lines, without a final newline.
  std::string render() const;

  ErrorCode code;
  std::string detail;
  std::string hint;  // a process puts its flow's name in place of FLOW, in "cairn COMMAND FLOW"
};

// The way out wherever changes are missing for good.
inline constexpr const char* kReloadAll = "run \"cairn reload FLOW --all\", which copies every table again.";

// "CAIRN-2003"
std::string code_name(ErrorCode code);
// For a system call that has failed with this errno.
Error file_error(std::string_view action, const std::string& path, int cause);
// Any exception as an Error. Call it inside a catch block.
Error current_error();

}  // namespace cairn
