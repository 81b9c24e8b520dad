#include "common/error_catalogue.h"

#include <fmt/core.h>

namespace cairn {

// The switch has no default, so the compiler refuses a code that is not explained.
Explanation explain(ErrorCode code) {
  using enum ErrorEffect;
  switch (code) {
    case kInternal:
      return {stops, "Cairn has met something that it does not expect.",
              "Start the process again. If the error returns, report it with the report file."};
    case kUsage: return {stops, "The command line is wrong.", "Run the command with --help."};
    case kSyntax:
      return {stops, "A parameter file or script has a mistake.",
              "Correct the line that is named. \"cairn checkprm FILE\" checks a parameter file."};
    case kNotFound:
      return {stops, "A flow, group, alias, table or file does not exist.",
              "Check the spelling, and that --home names the right deployment."};
    case kAlreadyExists: return {stops, "The name is taken.", "Choose another name, or remove what has it."};
    case kWrongState:
      return {stops, "This cannot be done while the flow is as it is.", "See \"cairn status\", and follow the hint."};
    case kFileAccess: return {stops, "A file or folder cannot be used.", "Check the path and its permissions."};
    case kFileFormat:
      return {stops, "A file of the deployment is damaged, or from a newer Cairn.",
              "Restore it from a backup, or use the Cairn that wrote it."};
    case kTimedOut: return {stops, "A command's time has run out.", "Allow more, or see \"cairn status\" for why."};
    case kAbended:
      return {stops, "A process was killed, or its machine went down.",
              "Start it again: it resumes from its checkpoint."};
    case kDiskFull:
      return {retries, "The deployment's disk is full, or has under 32 MB left for the trail.",
              "Free space on that disk. A running process then goes on by itself."};
    case kSyncFailed:
      return {stops, "The disk has reported an I/O error, so recent writes may not be on it.",
              "Check the disk and the kernel's log, then run \"cairn start FLOW\". What is in doubt is written again."};
    case kDeploymentLost:
      return {stops, "The deployment's folder was deleted or replaced under a running process.",
              "If the folder was moved, start the flow there. If it is lost, run \"cairn remove FLOW SOURCE TARGET\", "
              "and start the flow anew with --replace."};
    case kOutOfMemory:
      return {stops, "The system refused memory. A row needs about three times its size.",
              "Allow the process more memory, and start it again."};
    case kDiskFilling:
      return {warns, "Changes that are not yet applied are filling the trail's disk.",
              "Get the Replicat going, or add space. Once the disk is full, the source has to keep its log."};

    case kNoPassword:
      return {retries, "A connection's file, variable or command gives no password.",
              "Mend it. A variable must be set wherever a process is started, the service included."};
    case kNoKey:
      return {stops, "The wallet lacks the master key that a password or a segment was encrypted with.",
              "Restore dircrd/wallet.json, or name it in CAIRN_WALLET. A password can also be stored anew."};

    case kTrailDamaged:
      return {stops, "A trail file fails its checksum, or is cut short.",
              "Restore the file from a copy, or run \"cairn reload FLOW --all\"."};
    case kTrailVersion: return {stops, "A trail file is from a newer Cairn.", "Use the Cairn that wrote it."};
    case kSegmentMissing:
      return {stops, "A segment that is still needed is gone.",
              "Restore it from a copy, or run \"cairn reload FLOW --all\"."};
    case kOtherTrail:
      return {stops, "A segment or a checkpoint belongs to another trail.",
              "Put the trail's own files back, or run \"cairn reload FLOW --all\"."};
    case kTrailBehind:
      return {retries, "The target is ahead of the trail's published end, as it can be after a power cut.",
              "Start Extract, which recovers the trail's end."};

    case kUnreachable:
      return {retries, "A server is down, or the connection was cut or has gone silent.",
              "Check the server and the network. A running process goes on by itself."};
    case kServerBusy:
      return {retries,
              "A server cannot do this now, for want of a lock, a connection, memory or disk, or as a standby.",
              "A running process goes on by itself. If that takes long, mend what the message names."};
    case kLoginRefused:
      return {stops, "The server refuses the login, the database or the TLS settings.",
              "Correct pg_hba.conf, or the login with ALTER CREDENTIALSTORE REPLACE USER."};
    case kPrivilege: return {stops, "Cairn's role lacks a privilege.", "Run the GRANT or ALTER ROLE in the hint."};
    case kServerSetting:
      return {stops, "A server's release or one of its settings does not allow this.",
              "Change the setting that is named. \"cairn check\" lists them all."};
    case kStatementFailed:
      return {stops, "The server refused a statement of Cairn's.",
              "Mend what the server's message names, then run \"cairn start FLOW\". Its log has the statement."};
    case kProgramFailed:
      return {stops, "pg_dump or pg_restore has failed.", "Mend what its message names, and try again."};
    case kSnapshotDelayed:
      return {retries, "A snapshot waits for transactions that are open on the source.", "End them, or wait."};
    case kTableDisturbed:
      return {retries, "A table was locked, altered or truncated while it was being read.",
              "A load goes on by itself. Run a command again when the schema changes have ended."};
    case kGaveWay:
      return {retries, "A load or a verification has given way to an application that wanted a lock.",
              "A load goes on by itself. Run a command again when the schema changes have ended."};
    case kNeedsSearchPath:
      return {stops, "A function of yours relies on the session's search_path.",
              "Give it one of its own, with ALTER FUNCTION ... SET search_path."};

    case kSourceDiverged:
      return {stops, "The source's log does not continue the trail: it is another server, or has lost commits.",
              "Point the login at the right server. Otherwise save what only the target still has, and run "
              "\"cairn reload FLOW --all\"."};
    case kSlotLost:
      return {stops, "The slot or a publication was dropped, invalidated or moved, so changes are missing.",
              "Run \"cairn reload FLOW --all\"."};
    case kProtocol:
      return {stops, "The source has sent something that Cairn cannot decode.",
              "Report it, with the server's version. \"cairn reload FLOW --all\" gets past it."};
    case kNotCaptured:
      return {stops, "A table or column that the flow should carry is not being captured.",
              "Add it with \"cairn reload FLOW TABLE\", or exclude it."};
    case kSchemaMoved:
      return {stops, "The source's schema kept changing while capture was being set up.", "Try again."};
    case kFailoverUnready:
      return {warns, "The source's standby could not take over the capture, so a failover would mean a reload.",
              "Change the setting that is named."};

    case kRowMissing:
      return {stops, "The target lacks a row that the source has updated or deleted.",
              "Put the row back and run \"cairn start FLOW\", or run \"cairn reload FLOW TABLE\"."};
    case kRowDuplicate:
      return {stops, "The target has a row with that key already, or several where one is expected.",
              "Delete the stray row and run \"cairn start FLOW\", or run \"cairn reload FLOW TABLE\"."};
    case kChangeRejected:
      return {stops, "The target refused a row or a schema change.",
              "Mend the target so that it can take the change, then run \"cairn start FLOW\"."};
    case kTableMismatch:
      return {stops, "A target table is missing, or cannot hold the source's columns.",
              "Run the statement in the hint on the target, then \"cairn start FLOW\"."};
    case kFenced:
      return {stops, "Another copy of this Replicat has taken over.",
              "Run one copy only. Starting this one again would stop the other."};
    case kCheckpoint:
      return {stops, "The target has no checkpoint for this Replicat, or one from a newer Cairn.",
              "Point the login at the right target, or run \"cairn reload FLOW --all\"."};
    case kCheckpointMoved:
      return {retries, "The checkpoint is not where Replicat left it.", "Replicat reads it again, and goes on there."};
    case kTargetRestored:
      return {stops, "The target has gone back to a time from which the trail cannot bring it forward.",
              "Restore the purged segments if no load lies between, or run \"cairn reload FLOW --all\"."};

    case kDiscardsLeft:
      return {stops, "Changes that REPERROR has discarded would be lost or missed.",
              "Mend their cause and run \"cairn discards FLOW --retry\", or give them up with --forget."};

    case kMappingFailed:
      return {stops, "A TABLE or MAP statement cannot be carried out for a row.",
              "Change the statement, or add REPERROR. If a value was not logged, reload the table."};
    case kObstacles: return {stops, "The checks have found obstacles.", "Mend each as it says, and try again."};
    case kTargetHasRows:
      return {stops, "A table that is to be loaded has rows on the target.", "Empty it, exclude it, or add --replace."};
    case kMissingOnTarget:
      return {stops, "The target lacks a role, an extension, a tablespace or the like that the schema needs.",
              "Create what is named, and try again."};
    case kCannotFence:
      return {stops, "Something could still write to the database that is to be fenced.",
              "Stop that writer, or grant what is named, and try again."};
    case kCutoverUndone:
      return {stops, "A cutover or rollback was given up, and the writer has stayed where it was.",
              "Mend the cause or raise --max-pause, and run the command again."};

    case kPeerUnreachable:
      return {retries, "Another deployment cannot be reached, or has gone silent.",
              "Check the network, and that \"cairn serve\" runs there."};
    case kUnauthorized:
      return {stops, "The service knows no such user, password or token, or the token has expired.",
              "Log in again. \"cairn user add\" on the service's machine gives a user a new password."};
    case kForbidden:
      return {stops, "The user's role does not allow this, or it cannot be done from afar.",
              "Use a user with the role that is named, or do it on the deployment's machine."};
    case kCertificate:
      return {stops, "The other end's certificate is not trusted, or there is no TLS where it is needed.",
              "Give the address the ?fingerprint= that \"cairn serve\" prints, or ?ca= and an authority's file."};
    case kPeerProtocol:
      return {stops, "The other end of a path has sent what Cairn does not expect.",
              "Run the same release of Cairn at both ends."};
    case kTooManyRequests:
      return {retries, "An address has sent too many requests or wrong passwords.", "Wait a minute."};
    case kCannotListen:
      return {stops, "The service cannot use its address or its certificate.",
              "Choose another address with --listen, or correct dirprm/mgr.prm."};
    case kPeerFailed: return {retries, "The other end of a path is not ready.", "Wait, or see its status."};
    case kPeerStuck:
      return {retries, "The other end of a path has met an error that does not pass by itself.", "Mend it there."};
  }
  return {};
}

std::string error_reference() {
  std::string page = R"(# Error codes

`cairn errors` prints this page, and `cairn errors CODE` one entry. A code never changes its meaning. An error *stops*
a command or abends a process, or the process *retries* by itself while `cairn status` shows it, or it only *warns*.
[Failures](failures.md) has the ways out in full.

| code | effect | cause | remedy |
|---|---|---|---|
)";
  constexpr std::string_view kEffects[] = {"stops", "retries", "warns"};
  for (int number = kInternal; number < 10'000; ++number) {
    const auto [effect, cause, remedy] = explain(ErrorCode{number});
    if (cause.empty()) continue;
    page += fmt::format("| {} | {} | {} | {} |\n", code_name(ErrorCode{number}), kEffects[static_cast<int>(effect)],
                        cause, remedy);
  }
  return page;
}

}  // namespace cairn
