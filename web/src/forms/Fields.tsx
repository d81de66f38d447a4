// The settings of one map: a node, a schedule, or an item of a list.

import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Problem, Setting } from "../api/types";
import { useColumns, useFlowScope } from "../flow/scope";
import { asDict, asText, dict, isDict, keys, put, unlessEmpty, type Dict, type Value } from "../flow/value";
import { t } from "../i18n";
import { settingHelp, settingTitle } from "../i18n/words";
import { forScreen } from "../ui/advice";
import { Prose } from "../ui/marks";
import { applies } from "./rules";
import { FormContext, useForm, Widget, type WidgetProps } from "./widget";

export interface FieldsProps {
  /** All that the map may hold. */
  fields: Setting[];
  /** The keys of those to show here. By default all. */
  only?: string[];
  value: Dict;
  onChange: (value: Dict, key: string) => void;
  place: string;
  setting?: string;
  /** `row` and `item` are for items of lists, and have no help. A row has no labels either. */
  layout?: "form" | "item" | "row";
}

const joined = (outer: string | undefined, key: string) => (outer ? `${outer}.${key}` : key);

export const isAbout = ({ setting }: Problem, key: string): boolean => `${setting}.`.startsWith(key + ".");

export function isShown(place: string, key: string, value: Dict, flow: Dict): boolean {
  return value.get(key) !== undefined || applies(joined(place, key), value, flow);
}

/** Whether a setting has a value, though the others leave it no meaning. It stays until the user removes it. */
export function isLeftOver(place: string, key: string, value: Dict, flow: Dict): boolean {
  return value.get(key) !== undefined && !applies(joined(place, key), value, flow);
}

function LeftOver({ label, remove }: { label: string; remove: () => void }) {
  return (
    <Group className="left-over" gap="xs" wrap="nowrap" justify="space-between">
      {t("This does not apply with the other settings.")}
      <Button
        size="compact-xs"
        variant="default"
        flex="none"
        aria-label={t("Remove {{name}}", { name: label })}
        onClick={remove}
      >
        {t("Remove")}
      </Button>
    </Group>
  );
}

export function Mistakes({ problems }: { problems: Problem[] }) {
  return problems.map(({ message }, index) => (
    <Text key={index} size="xs" c="var(--mistake)" className="message" role="alert">
      <Prose text={forScreen(message)} />
    </Text>
  ));
}

export function Fields({ fields, only, value, onChange, place, setting, layout = "form" }: FieldsProps) {
  const { flow } = useFlowScope();
  const { problems } = useForm();
  const change = (key: string, next: Value | undefined) => onChange(put(value, key, next), key);
  const shown = fields.filter(({ key }) => (only?.includes(key) ?? true) && isShown(place, key, value, flow));
  return (
    <div className="fields" data-layout={layout}>
      {shown.map(({ key, shape, required, help, default: fallback }) => {
        const props = {
          place: joined(place, key),
          setting: joined(setting, key),
          siblings: value,
          isRequired: required,
        };
        const label = t(settingTitle(props.place));
        const own = problems.filter((it) =>
          shape.form === "record" ? it.setting === props.setting : isAbout(it, props.setting),
        );
        const isSwitch = shape.form === "boolean" && fallback != null;
        const isTitled = layout !== "row" && !isSwitch && !(shape.form === "record" && shown.length === 1);
        const words = layout === "form" ? settingHelp(props.place, help) : "";
        return (
          <div key={key} role="group" aria-label={label} className="field" data-form={shape.form}>
            {isTitled && (
              <div className="title" data-required={required || undefined}>
                {label}
              </div>
            )}
            {isLeftOver(place, key, value, flow) && <LeftOver label={label} remove={() => change(key, undefined)} />}
            {!isSwitch && words && (
              <div className="help">
                <Prose text={t(words)} />
              </div>
            )}
            <Widget
              {...props}
              label={label}
              shape={shape}
              fallback={fallback ?? (layout === "row" && shape.form === "text" ? label : null)}
              value={value.get(key)}
              onChange={(next) => change(key, next)}
            />
            {isSwitch && words && (
              <div className="help">
                <Prose text={t(words)} />
              </div>
            )}
            {layout === "form" && <Mistakes problems={own} />}
          </div>
        );
      })}
    </div>
  );
}

/** Within it, columns are those of another node. */
function ColumnsOf({ id, children }: { id: string; children: ReactNode }) {
  const form = useForm();
  const columns = useColumns(id);
  return <FormContext value={{ ...form, columns, parent: form.columns }}>{children}</FormContext>;
}

/** A map whose first setting, if `hasShorthand`, is written alone where it is the only one. */
export function RecordWidget(props: WidgetProps & { hasShorthand?: boolean }) {
  const { shape, value, onChange, place, setting, isItem, hasShorthand } = props;
  const fields = shape.fields ?? [];
  const first = fields[0]?.key ?? "";
  const given = hasShorthand && !isDict(value) ? dict({ [first]: value }) : asDict(value);
  const record = keys(given).length > 0 ? given : new Map(fields.map(({ key }) => [key, undefined]));
  const change = (next: Dict) =>
    onChange(hasShorthand && keys(next).join() === first ? next.get(first) : unlessEmpty(next));
  const layout = !isItem ? "form" : fields.length > 2 || first === "input" ? "item" : "row";
  const form = (
    <Fields fields={fields} value={record} onChange={change} place={place} setting={setting} layout={layout} />
  );
  return first === "input" ? <ColumnsOf id={asText(record.get("input"))}>{form}</ColumnsOf> : form;
}
