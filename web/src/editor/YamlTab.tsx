import { useEffect, useRef } from "react";
import type { Editing } from "../flow/useOpenFlow";
import { forScreen } from "../ui/advice";
import { CodeEditor, type CodeHandle } from "../ui/CodeEditor";
import { Findings } from "./Findings";

export function YamlTab({ editing, line }: { editing: Editing; line?: number }) {
  const editor = useRef<CodeHandle>(null);
  useEffect(() => void (line && editor.current?.showLine(line)), [line]);
  const { text } = editing.state.present;
  // The editor knows one kind of line end.
  const write = (next: string) => editing.open.write(text.includes("\r\n") ? next.replaceAll("\n", "\r\n") : next);
  return (
    <div className="workspace yaml">
      <CodeEditor
        ref={editor}
        label="YAML"
        language="yaml"
        size="full"
        value={text}
        onChange={write}
        marks={editing.problems
          .filter((it) => it.line)
          .map(({ line, message }) => ({ line, message: forScreen(message) }))}
        readOnly={editing.scope.readOnly}
      />
      <aside className="inspector scrolling">
        <Findings editing={editing} onPick={(finding) => finding.line && editor.current?.showLine(finding.line)} />
      </aside>
    </div>
  );
}
