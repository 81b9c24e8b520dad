// Errors that users see: what failed, the details, and what to do.
// A process retries after a transient error and abends on a permanent one.
#pragma once

#include <stdexcept>
#include <string>

namespace cairn {

enum class ErrorClass { transient, permanent };

struct ErrorCode {
  int number;
  ErrorClass error_class = ErrorClass::permanent;
  bool operator==(const ErrorCode&) const = default;
};

// 1000s: input and the deployment.
inline constexpr ErrorCode kInternal{1000};
inline constexpr ErrorCode kUsage{1001};
inline constexpr ErrorCode kSyntax{1002};
inline constexpr ErrorCode kNotFound{1003};
inline constexpr ErrorCode kAlreadyExists{1004};
inline constexpr ErrorCode kWrongState{1005};
inline constexpr ErrorCode kFileAccess{1006};
inline constexpr ErrorCode kFileFormat{1007};
inline constexpr ErrorCode kTimedOut{1008};
inline constexpr ErrorCode kAbended{1009};
// 2000s: the trail.
inline constexpr ErrorCode kTrailDamaged{2001};
inline constexpr ErrorCode kTrailVersion{2002};
inline constexpr ErrorCode kSegmentMissing{2003};
inline constexpr ErrorCode kOtherTrail{2004};
inline constexpr ErrorCode kTrailBehind{2005, ErrorClass::transient};
// 3000s: any database.
inline constexpr ErrorCode kUnreachable{3001, ErrorClass::transient};
inline constexpr ErrorCode kServerBusy{3002, ErrorClass::transient};
inline constexpr ErrorCode kLoginRefused{3003};
inline constexpr ErrorCode kPrivilege{3004};
inline constexpr ErrorCode kServerSetting{3005};
inline constexpr ErrorCode kStatementFailed{3006};
inline constexpr ErrorCode kProgramFailed{3007};
inline constexpr ErrorCode kSnapshotDelayed{3008, ErrorClass::transient};
inline constexpr ErrorCode kTableDisturbed{3009, ErrorClass::transient};
inline constexpr ErrorCode kGaveWay{3010, ErrorClass::transient};
inline constexpr ErrorCode kNeedsSearchPath{3011};
// 4000s: capture.
inline constexpr ErrorCode kSourceDiverged{4001};
inline constexpr ErrorCode kSlotLost{4002};
inline constexpr ErrorCode kProtocol{4003};
inline constexpr ErrorCode kNotCaptured{4004};
inline constexpr ErrorCode kSchemaMoved{4005};
// 5000s: apply.
inline constexpr ErrorCode kRowMissing{5001};
inline constexpr ErrorCode kRowDuplicate{5002};
inline constexpr ErrorCode kChangeRejected{5003};
inline constexpr ErrorCode kTableMismatch{5004};
inline constexpr ErrorCode kFenced{5005};
inline constexpr ErrorCode kCheckpoint{5006};
inline constexpr ErrorCode kCheckpointMoved{5007, ErrorClass::transient};
// 6000s: migrations.
inline constexpr ErrorCode kObstacles{6001};
inline constexpr ErrorCode kTargetHasRows{6002};
inline constexpr ErrorCode kMissingOnTarget{6003};
inline constexpr ErrorCode kCannotFence{6004};
inline constexpr ErrorCode kCutoverUndone{6005};

struct Error : std::runtime_error {
  Error(ErrorCode error_code, const std::string& message, std::string detail_text = {}, std::string hint_text = {});

  bool transient() const { return code.error_class == ErrorClass::transient; }
  // The ERROR, DETAIL and HINT lines, without a final newline.
  std::string render() const;

  ErrorCode code;
  std::string detail;
  std::string hint;
};

// Any exception as an Error. Call it inside a catch block.
Error current_error();

}  // namespace cairn
