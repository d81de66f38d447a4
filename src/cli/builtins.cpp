#include "cli/builtins.h"

#include "connectors/mongodb/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/postgres/connector.h"
#include "connectors/sqlite/connector.h"
#include "formats/csv/format.h"
#include "formats/excel/format.h"
#include "formats/json/format.h"
#include "formats/parquet.h"
#include "mart/connector.h"
#include "scripts/script_node.h"

namespace millrace {

// Each is defined in its own file of src/nodes.
using DeclareNode = NodeType(const Registry&);
DeclareNode FileNode, TableNode, SqlNode, ValuesNode, SelectNode, FilterNode, JoinNode, UnionNode, AggregateNode,
    PivotNode, UnpivotNode, FieldsNode, RenameNode, CalculateNode, CastNode, AddTimeNode, DedupeNode, SortNode,
    ValidateNode, QueryNode, UnwindNode, NestNode, JsNode, PythonNode, WriteNode, ExportNode;

Registry Builtins() {
  Registry registry{.formats = {CsvFormat(), TsvFormat(), TxtFormat(), XlsxFormat(), XlsFormat(), JsonFormat(),
                                JsonLinesFormat(), ParquetFormat()},
                    .connectors = {PostgresConnector(), MysqlConnector(), SqliteConnector(), MongodbConnector()},
                    .mart = MartConnector(),
                    .javascript = scripts::CompileJavaScript};
  for (DeclareNode* declare :
       {FileNode,  TableNode,     SqlNode,    ValuesNode,  SelectNode,   FilterNode, JoinNode,
        UnionNode, AggregateNode, PivotNode,  UnpivotNode, FieldsNode,   RenameNode, CalculateNode,
        CastNode,  AddTimeNode,   DedupeNode, SortNode,    ValidateNode, QueryNode,  UnwindNode,
        NestNode,  JsNode,        PythonNode, WriteNode,   ExportNode}) {
    registry.nodes.push_back(declare(registry));
  }
  return registry;
}

}  // namespace millrace
