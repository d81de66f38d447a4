import { expect, test } from "vitest";
import { rebased, type Grant } from "../../src/pages/grantChanges";

const list = (text: string): Grant[] =>
  text.split(" ").map((each) => {
    const [table = "", permission] = each.split("=");
    return { user: "ana", schema: null, table, permission: permission as Grant["permission"] };
  });

test("my changes to grants are kept, except where someone else has changed the same grant", () => {
  const base = list("kept=read revoked=read both=read raised=read removed=read");
  const mine = list("kept=read revoked=read both=write raised=write added=name");
  const theirs = list("kept=read raised=read removed=read new=none");
  expect(rebased(base, mine, theirs)).toEqual(list("kept=read raised=write new=none added=name"));
});
