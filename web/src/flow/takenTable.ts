import { ApiError } from "../api/client";
import { t } from "../i18n";
import { confirm } from "../ui/dialogs";

/** Asks before a dataset's copy takes the place of a table of the mart. Gives nothing if the user declines. */
export async function askingToReplace<T>(act: (replace?: boolean) => Promise<T>): Promise<T | undefined> {
  try {
    return await act();
  } catch (error) {
    if (!(error instanceof ApiError) || error.takenTable === undefined) throw error;
    const title = t("The mart already has a table {{table}}", { table: error.takenTable });
    const text = t("The dataset's copy would take its place. That table would be dropped, with all of its rows.");
    return (await confirm(title, text, t("Drop table"))) ? act(true) : undefined;
  }
}
