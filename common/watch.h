// Notice of writes to files, from inotify.
#pragma once

#include "common/file.h"

namespace cairn {

class FileWatch {
 public:
  FileWatch();

  // Until the file is deleted.
  void add(const Path& file);
  // Readable once one has been written to, until clear().
  int descriptor() const { return notifications_.get(); }
  void clear();

 private:
  Descriptor notifications_;
};

}  // namespace cairn
