import { Accordion } from "@mantine/core";
import { useState } from "react";
import type { NodeType, Problem, Setting } from "../api/types";
import { useColumns, useFlowScope } from "../flow/scope";
import { asText, keys, type Dict } from "../flow/value";
import { lookUp } from "../i18n/words";
import type { Preview } from "../preview/NodePreview";
import { Fields, isAbout, isLeftOver, isShown, type FieldsProps } from "./Fields";
import { sections } from "./rules";
import { SettingsForm } from "./SettingsForm";
import { useForm } from "./widget";

/** A node's settings, of which the less usual are folded away until they are used. */
export function FoldedFields(props: FieldsProps) {
  const { fields, place, value } = props;
  const { flow } = useFlowScope();
  const { problems } = useForm();
  const all = sections();
  const table = Object.fromEntries(
    all.flatMap(([, places], index) => places.split(" ").map((at) => [at, String(index)])),
  );
  const shown = fields.map((it) => it.key).filter((key) => isShown(place, key, value, flow));
  const sectionOf = (key: string) => lookUp(table, `${place}.${key}`) ?? "";
  const grouped = Map.groupBy(shown, sectionOf);
  const [open, setOpen] = useState(() => keys(value).map(sectionOf));
  const hasProblem = (key: string) =>
    problems.some((it) => isAbout(it, (props.setting ? props.setting + "." : "") + key));
  const troubled = shown.filter((key) => hasProblem(key) || isLeftOver(place, key, value, flow)).map(sectionOf);
  const opened = [...new Set([...open, ...troubled])];
  return (
    <>
      <Fields {...props} only={grouped.get("") ?? []} />
      <Accordion multiple value={opened} onChange={setOpen} className="folds" transitionDuration={0}>
        {all.map(([title], index) => {
          const [section, only] = [String(index), grouped.get(String(index))];
          return (
            only && (
              <Accordion.Item key={section} value={section}>
                <Accordion.Control>{title}</Accordion.Control>
                <Accordion.Panel>{opened.includes(section) && <Fields {...props} only={only} />}</Accordion.Panel>
              </Accordion.Item>
            )
          );
        })}
      </Accordion>
    </>
  );
}

/** A key that is not declared, such as a misspelt one, is shown too, so that it can be cleared. */
export function fieldsOf(type: NodeType, node: Dict): Setting[] {
  const declared = [...type.settings, ...type.common];
  const strays = keys(node).filter((key) => !declared.some((it) => it.key === key));
  return [
    ...declared.filter(({ key }) => key !== "type"),
    ...strays.map((key): Setting => ({ key, help: "", required: false, default: null, shape: { form: "anything" } })),
  ];
}

interface Props {
  id: string;
  node: Dict;
  type: NodeType;
  onChange: FieldsProps["onChange"];
  problems: Problem[];
  preview: Preview;
}

export function NodeForm({ id, node, type, onChange, problems, preview }: Props) {
  const isInput = type.role === "input";
  const columns = useColumns(isInput ? id : asText(node.get("input") ?? node.get("right")), isInput);
  const parent = useColumns(asText(node.get("left")));
  return (
    <SettingsForm id={id} node={node} columns={columns} parent={parent} problems={problems} preview={preview}>
      <FoldedFields fields={fieldsOf(type, node)} place={type.type} value={node} onChange={onChange} />
    </SettingsForm>
  );
}
