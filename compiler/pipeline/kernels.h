// The distinct kernels of a program: their keys, and their code from a cache or from the compiler.
#pragma once

#include "compiler/schedule/form.h"

#include "llvm/ADT/StringMap.h"

namespace fusec::compiler {

class KernelSet {
public:
  struct Entry {
    Form form;
    std::string key, name;
    /// After compile(), either the kernel, or why there is none.
    std::shared_ptr<const rt::Kernel> kernel;
    std::string failure;
  };

  explicit KernelSet(const rt::Target &target) : target(target) {}

  /// The position of the form's entry.
  int add(Form form);
  /// Compiles, in parallel, those that no cache holds.
  void compile(const std::function<void()> &beforeCompiling);

  llvm::ArrayRef<Entry> entries() const { return all; }

private:
  void compile(Entry &entry) const;

  rt::Target target;
  std::vector<Entry> all;
  llvm::StringMap<int> positions;
};

} // namespace fusec::compiler
