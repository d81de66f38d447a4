#include "formats/input_file.h"

#include "base/error.h"
#include "base/text.h"

namespace millrace {
namespace {

Message DescribeMismatch(Content content, const Message& expected) {
  switch (content) {
    case Content::kEmpty:
      return Message("input_file.is_empty", "This is not {expected}: it is empty. Export or copy it again.", expected);
    case Content::kMarkup:
      return Message("input_file.is_markup",
                     "This is not {expected}: it is HTML or XML under another name. Open it in a spreadsheet and save "
                     "it as xlsx or CSV. For records in XML, set 'format: xml'.",
                     expected);
    case Content::kGzip:
    case Content::kZstd:
    case Content::kBzip2:
      return Message("input_file.is_gzip", "This is not {expected}: it is packed with {method}. Unpack it first.",
                     expected, CompressionName(content));
    case Content::kZip:
      return Message("input_file.is_zip",
                     "This is not {expected}: it is an xlsx workbook or another ZIP archive. Set 'format: xlsx', or "
                     "name the files inside it, as in data.zip/*.csv.",
                     expected);
    case Content::kCompound:
      return Message("input_file.is_compound",
                     "This is not {expected}: it is an xls workbook or another old Office file. Set 'format: xls'.",
                     expected);
    case Content::kAncient:
      return Message("input_file.is_ancient",
                     "This is not {expected}: it is a sheet in a format older than Excel 5. Open it in a spreadsheet "
                     "and save it as xlsx.",
                     expected);
    case Content::kParquet:
      return Message("input_file.is_parquet", "This is not {expected}: it is Parquet. Set 'format: parquet'.",
                     expected);
    case Content::kPdf:
      return Message("input_file.is_pdf",
                     "This is not {expected}: it is a PDF document. Export the table as xlsx or CSV.", expected);
    case Content::kText: break;
  }
  return Message(
      "input_file.is_text",
      "This is not {expected}: it is text under another name, or damaged. For delimited text, set 'format: csv'.",
      expected);
}

// Goes by the first record's type, which tells the version of Excel, and by that record's length.
bool StartsWithBareSheet(std::string_view start) {
  const auto is_small = [](unsigned char byte) { return byte <= 8; };
  return start.size() > 4 && start[0] == 9 && is_small(start[1]) && is_small(start[2]) && start[3] == 0;
}

// A parallel compressor starts with a frame that is to be skipped.
bool StartsWithZstd(std::string_view start) {
  return start.starts_with("\x28\xB5\x2F\xFD") ||
         (start.size() > 3 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18");
}

// The letters alone could start a text, so the mark of a block or of the end must follow.
bool StartsWithBzip2(std::string_view start) {
  return start.size() >= 10 && start.starts_with("BZh") &&
         IsOneOf(start.substr(4, 6), {"1AY&SY", "\x17\x72\x45\x38\x50\x90"});
}

}  // namespace

InputFile::InputFile(FileLocation location, DecodedTexts* texts) : location_(std::move(location)), texts_(texts) {
  const File file = File::OpenToRead(location_.path);
  size_ = file.Size();
  modified_ = file.ModifiedTime();
}

File InputFile::Open() const {
  File file = File::OpenToRead(location_.path);
  RequireUnchanged(file);
  return file;
}

void InputFile::RequireUnchanged(const File& opened) const {
  if (opened.Size() == size_ && opened.ModifiedTime() == modified_) return;
  RefuseChangedFile(shown());
}

void RefuseChangedFile(const std::string& shown) {
  throw Error::Unavailable("input_file.changed",
                           "{path} changed while it was being read. Run the flow again once it is complete.",
                           Excerpt(shown));
}

void InputFile::Fail(const Message& reason) const {
  Open();  // A file that is still being written only looks damaged.
  throw Error(ErrorKind::kBadValue, Located(Message::Verbatim(Printable(shown())), reason));
}

void InputFile::Fail(std::int64_t line, const Message& reason) const {
  Open();
  throw Error(ErrorKind::kBadValue,
              Located(Message("input_file.line", "{file}, line {line}", Printable(shown()), line), reason));
}

Content ContentOf(const InputFile& file) {
  std::string start(256, '\0');
  start.resize(file.Open().ReadAt(0, start));
  if (start.empty()) return Content::kEmpty;
  if (start.starts_with("\x1F\x8B")) return Content::kGzip;
  if (StartsWithZstd(start)) return Content::kZstd;
  if (StartsWithBzip2(start)) return Content::kBzip2;
  if (start.starts_with("PK\x03\x04")) return Content::kZip;
  if (start.starts_with("\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1")) return Content::kCompound;
  if (StartsWithBareSheet(start)) return Content::kAncient;
  if (start.starts_with("%PDF-")) return Content::kPdf;
  if (std::string end(4, '\0'); start.starts_with("PAR1")) {
    file.Open().ReadAt(file.size() - end.size(), end);
    if (end == "PAR1") return Content::kParquet;
  }
  const std::string text = FoldCase(Trim(WithoutByteOrderMark(start)));
  for (const std::string_view opening : {"<?xml ", "<!doctype ", "<html", "<table", "<head>", "<meta "}) {
    if (text.starts_with(opening)) return Content::kMarkup;
  }
  return Content::kText;
}

std::string_view CompressionName(Content content) {
  switch (content) {
    case Content::kGzip: return "gzip";
    case Content::kZstd: return "Zstandard";
    case Content::kBzip2: return "bzip2";
    default: return "";
  }
}

void RefuseContent(const InputFile& file, Content content, const Message& expected) {
  file.Fail(DescribeMismatch(content, expected));
}

Message Located(const Message& where, const Message& message) {
  return Message("common.at", "{where}: {message}", where, message);
}

Message TooManyColumns() {
  return Message("input_file.too_many_columns", "There are more columns than the limit of {limit, number}.",
                 kMostColumns);
}

}  // namespace millrace
