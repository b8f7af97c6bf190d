// Arrays in files.
#include "fusec/files.h"

#include "compiler/api/files.h"
#include "compiler/python/objects.h"

#include <nanobind/stl/string.h>

namespace fusec::python {

void bindFiles(nb::module_ &module) {
  module.def(
      "load",
      [](const std::string &path, nb::handle device) -> nb::object {
        const std::optional<Device> on = toOptionalDevice(device);
        const auto loaded = compute([&] { return api::loadFile(path, on); });
        if (const auto *array = std::get_if<Array>(&loaded))
          return wrap(*array);
        nb::list pairs;
        for (const auto &[name, array] : std::get<api::OrderedArrays>(loaded))
          pairs.append(nb::make_tuple(nb::bytes(name.data(), name.size()), wrap(array)));
        return pairs;
      },
      nb::arg(), nb::arg().none());
  module.def("save", [](const std::string &path, const PyArray &x) {
    compute([&] { save(path, x.array); });
  });

  nb::enum_<rt::ArchiveFormat>(module, "ArchiveFormat")
      .value("npz", rt::ArchiveFormat::Npz)
      .value("compressed_npz", rt::ArchiveFormat::CompressedNpz)
      .value("safetensors", rt::ArchiveFormat::Safetensors);
  module.def("save_archive",
             [](const std::string &path, const nb::dict &named, rt::ArchiveFormat format) {
               api::OrderedArrays arrays;
               for (const auto &[name, array] : named)
                 arrays.emplace_back(nb::cast<std::string>(name), toArray(array));
               compute([&] { api::saveArchive(path, arrays, format); });
             });
}

} // namespace fusec::python
