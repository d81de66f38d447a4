import { call } from "../api/client";
import { t } from "../i18n";
import { confirm } from "../ui/dialogs";

/** An editor who changes a flow becomes its owner. Asks first if it is now someone else's, and gives whether to go on. */
export async function mayTakeOver(flow: string, verb = t("Save and take over")): Promise<boolean> {
  const [{ user }, { owner }] = await Promise.all([call("GET /session", {}), call("GET /flows/{flow}", { flow })]);
  if (user.role === "administrator" || owner?.toLowerCase() === user.name.toLowerCase()) return true;
  const text = t(
    "It belongs to {{owner}}. With this change it becomes yours: its runs, also scheduled and followed ones, then have no more rights than you, and fail where you lack a grant.",
    { owner: owner ?? t("the workspace") },
  );
  return confirm(t("Take over {{name}}?", { name: flow }), text, verb);
}

export async function handOverFlow(flow: string, owner: string): Promise<void> {
  const text = t("Its runs will have the rights of {{owner}}, so make sure that you trust what it does.", { owner });
  if (await confirm(t("Make {{owner}} the owner of {{name}}?", { owner, name: flow }), text, t("Change the owner")))
    await call("PUT /flows/{flow}/owner", { flow, body: { owner } });
}
