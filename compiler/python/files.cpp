// Arrays in files.
#include "fusec/files.h"

#include "compiler/api/files.h"
#include "compiler/python/objects.h"

#include <nanobind/stl/string.h>

namespace fusec::python {

std::string toPath(nb::handle bytes) {
  const auto path = nb::cast<nb::bytes>(bytes);
  return {path.c_str(), path.size()};
}

void bindFiles(nb::module_ &module) {
  module.def(
      "load",
      [](const nb::bytes &file, nb::handle device) -> nb::object {
        const std::string path = toPath(file);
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
  module.def("save", [](const nb::bytes &file, const PyArray &x) {
    compute([&, path = toPath(file)] { save(path, x.array); });
  });

  nb::enum_<rt::ArchiveFormat>(module, "ArchiveFormat")
      .value("npz", rt::ArchiveFormat::Npz)
      .value("compressed_npz", rt::ArchiveFormat::CompressedNpz)
      .value("safetensors", rt::ArchiveFormat::Safetensors);
  module.def("save_archive",
             [](const nb::bytes &file, const nb::dict &named, rt::ArchiveFormat format) {
               api::OrderedArrays arrays;
               for (const auto &[name, array] : named)
                 arrays.emplace_back(nb::cast<std::string>(name), toArray(array));
               compute([&, path = toPath(file)] { api::saveArchive(path, arrays, format); });
             });
}

} // namespace fusec::python
