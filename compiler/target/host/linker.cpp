// Links the objects of host kernels into the process, with ORC.

#include "compiler/target/host/vector_maths.h"
#include "compiler/target/target.h"
#include "dialects/fuse/evaluate.h"
#include "runtime/core/errors.h"
#include "runtime/host/host_abi.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <bit>
#include <mutex>

namespace fusec::compiler {
namespace {

namespace orc = llvm::orc;

/// LLVM calls these where the processor cannot convert, and older libgcc lacks them. A 16-bit float
/// is passed in the low half of the register that would hold a float.
template <DType From, DType To>
float convert(float value) {
  uint32_t bits = std::bit_cast<uint32_t>(value) & (itemsize(From) == 2 ? 0xffff : ~0U);
  return std::bit_cast<float>(static_cast<uint32_t>(fuse::castElement(bits, From, To)));
}

template <class T>
T orThrow(llvm::Expected<T> expected) {
  if (!expected)
    rt::internalError("linking a kernel: {}", llvm::toString(expected.takeError()));
  return std::move(*expected);
}

void orThrow(llvm::Error error) {
  if (error)
    orThrow<int>(std::move(error));
}

class Linker {
public:
  Linker()
      : session(orThrow(orc::SelfExecutorProcessControl::Create())), layer(session),
        library(session.createBareJITDylib("kernels")) {
    orc::SymbolMap symbols;
    auto define = [&](const char *name, auto *address) {
      symbols[session.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                       llvm::JITSymbolFlags::Exported};
    };
    for (const rt::HostSymbol &symbol : rt::simSymbols())
      define(symbol.name, symbol.address);
    define("__truncsfhf2", convert<DType::Float32, DType::Float16>);
    define("__extendhfsf2", convert<DType::Float16, DType::Float32>);
    orThrow(library.define(orc::absoluteSymbols(std::move(symbols))));
    for (const char *name : {"libm.so.6", "libc.so.6"})
      library.addGenerator(orThrow(orc::DynamicLibrarySearchGenerator::Load(name, '\0')));
    if (auto vectors = llvm::expectedToOptional(
            orc::DynamicLibrarySearchGenerator::Load(kVectorMathsLibrary, '\0')))
      library.addGenerator(std::move(*vectors));
  }

  rt::HostEntry link(const rt::Kernel &kernel) {
    std::lock_guard lock(mutex);
    rt::HostEntry &entry = entries[kernel.key];
    if (!entry) {
      orThrow(layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(kernel.code, kernel.name)));
      entry = orThrow(session.lookup({&library}, kernel.name)).getAddress().toPtr<rt::HostEntry>();
    }
    return entry;
  }

private:
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer layer;
  orc::JITDylib &library;
  std::mutex mutex;
  llvm::StringMap<rt::HostEntry> entries;
};

} // namespace

void installHostLinker() {
  rt::setHostLinker([](const rt::Kernel &kernel) {
    // It is never destroyed, since kernels may run while the process exits.
    static auto *linker = new Linker;
    return linker->link(kernel);
  });
}

} // namespace fusec::compiler
