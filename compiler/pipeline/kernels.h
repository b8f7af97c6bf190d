// The distinct kernels of a program: their keys, and their code from a cache or from the compiler.
#pragma once

#include "compiler/schedule/form.h"

#include "llvm/ADT/StringMap.h"

namespace fusec::compiler {

/// The key of a kernel whose code follows from these bytes and the target.
std::string keyOf(const std::string &fingerprint, const rt::Target &target);
/// A symbol: `name`, and then some of the key.
std::string symbolOf(llvm::StringRef name, const std::string &key);

class KernelSet {
public:
  struct Entry {
    Form form;
    std::string key, name;
    /// After compile(), either the kernel, or why there is none.
    std::shared_ptr<const rt::Kernel> kernel;
    std::string failure;
  };

  KernelSet(const rt::Target &target, bool keepsLines) : target(target), keepsLines(keepsLines) {}

  /// The position of the form's entry.
  int add(Form form);
  /// Compiles, in parallel, those that no cache holds.
  void compile(const std::function<void()> &beforeCompiling);

  llvm::ArrayRef<Entry> entries() const { return all; }

private:
  void compile(Entry &entry) const;

  rt::Target target;
  bool keepsLines;
  std::vector<Entry> all;
  llvm::StringMap<int> positions;
};

} // namespace fusec::compiler
