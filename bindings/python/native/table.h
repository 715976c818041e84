// A snapshot's table, or a writer.
#pragma once

#include <memory>
#include <optional>

#include "bindings/python/native/scan.h"
#include "bindings/python/native/source.h"

namespace tidemark::python {

// For any number of threads. Its calls and destructor need no GIL.
class OpenTable {
 public:
  OpenTable(std::shared_ptr<const Source> source, Reader reader)
      : source_(std::move(source)), reader_(std::move(reader)) {}
  OpenTable(std::shared_ptr<const Source> source, Writer writer)
      : source_(std::move(source)), writer_(std::move(writer)) {}
  OpenTable(const OpenTable&) = delete;
  OpenTable& operator=(const OpenTable&) = delete;
  ~OpenTable() { Close(); }

  const std::shared_ptr<const Source>& source() const { return source_; }

  // Each `call` returns a status, or a value with one.
  template <typename Call>
  auto Read(const Call& call) {
    return reader_ ? call(*reader_) : Write(call);
  }

  template <typename Call>
  auto Write(const Call& call) {
    return source_->turns->Run([&]() -> decltype(call(*writer_)) {
      if (!writer_) return internal::FailedPrecondition("the writer is closed");
      return call(*writer_);
    });
  }

  void Close() {
    if (reader_) return;
    source_->turns
        ->Run([&] {
          writer_.reset();
          return absl::OkStatus();
        })
        .IgnoreError();
  }

 private:
  const std::shared_ptr<const Source> source_;
  const std::optional<Reader> reader_;
  std::optional<Writer> writer_;
};

class PyTable {
 public:
  // `handle` is a Reader or a Writer.
  template <typename Handle>
  PyTable(std::shared_ptr<const Source> source, Handle handle)
      : options_(handle.table_options()),
        table_(internal::ShareInProcess(new OpenTable(std::move(source), std::move(handle)))) {}

  nb::object Options() const;
  nb::object Get(nb::handle vnode, nb::handle key, bool as_row) const;
  nb::list MultiGet(const nb::list& keys, bool as_rows) const;
  PyScan Scan(nb::handle vnodes, nb::handle start, nb::handle stop, nb::handle prefix,
              nb::handle since, bool reverse, bool by_key, nb::handle limit,
              nb::handle warmup) const;
  nb::object Watermark(nb::handle vnode) const;

  // Only for a writer.
  void Put(nb::handle vnode, nb::handle key, nb::handle value, nb::handle time) const;
  void PutMany(const nb::list& rows) const;
  void Delete(nb::handle vnode, nb::handle key) const;
  void DeletePrefix(nb::handle vnode, nb::handle prefix) const;
  nb::object Append(nb::handle vnode, nb::handle prefix, nb::handle value, nb::handle time) const;
  void Seal(nb::handle epoch, const nb::list& watermarks) const;
  void Discard() const;
  void Close() const;

 private:
  const Source& source() const { return *table_->source(); }
  template <typename Call>
  auto Read(Call call) const {
    return Take(source().Wait(
        [table = table_.share(), call = std::move(call)] { return table->Read(call); }));
  }
  template <typename Call>
  auto Write(const Call& call) const {
    return WithoutGil([&] { return table_->Write(call); });
  }

  TableOptions options_;
  Held<OpenTable> table_;
};

void DefineTable(nb::module_& module);

}  // namespace tidemark::python
