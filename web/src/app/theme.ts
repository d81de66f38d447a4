import { createTheme, type CSSVariablesResolver } from "@mantine/core";

const FONT = '"Inter Variable", system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif';
const AT_ONCE = { transitionProps: { duration: 0 } };

export const THEME = createTheme({
  fontFamily: FONT,
  headings: { fontFamily: FONT, fontWeight: "600" },
  primaryShade: 8,
  defaultRadius: 6,
  cursorType: "pointer",
  respectReducedMotion: true,
  colors: {
    dark: [
      "#dde1e7",
      "#bcc3cd",
      "#98a1ae",
      "#6f7988",
      "#3a414c",
      "#30363f",
      "#262b33",
      "#1e2228",
      "#181b20",
      "#121418",
    ],
  },
  components: {
    Badge: { defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 600, flex: "none", miw: "max-content" } },
    InputWrapper: { styles: { description: { fontSize: 11.5, lineHeight: 1.4 } } },
    Switch: { styles: { description: { fontSize: 11.5, lineHeight: 1.4 } } },
    Menu: { defaultProps: { shadow: "md", ...AT_ONCE } },
    Select: { defaultProps: { allowDeselect: false, checkIconPosition: "right" } },
    Tooltip: { defaultProps: { openDelay: 350, fz: "xs", events: { hover: true, focus: true, touch: false } } },
    Modal: { styles: { title: { fontWeight: 600 } } },
  },
});

/** On dark, Mantine's light variants are heavy blocks with white text. These are tints with coloured text. */
const TINTS = Object.fromEntries(
  ["blue", "gray", "orange", "red", "teal", "yellow"].flatMap((color) => {
    const name = `--mantine-color-${color}`;
    const tint = (share: number) => `color-mix(in srgb, var(${name}-6) ${share}%, var(--surface))`;
    return [
      [`${name}-light`, tint(18)],
      [`${name}-light-hover`, tint(26)],
      [`${name}-light-color`, `var(${name}-3)`],
    ];
  }),
);

export const colors: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#626b76",
    "--surface": "#fff",
    "--backdrop": "#f6f7f9",
    "--line": "#e1e4e9",
    "--mistake": "#b0480a",
    "--mistake-mark": "#f08c00",
  },
  dark: {
    ...TINTS,
    "--surface": "var(--mantine-color-dark-7)",
    "--backdrop": "var(--mantine-color-dark-8)",
    "--line": "var(--mantine-color-dark-5)",
    "--mistake": "#ffb067",
    "--mistake-mark": "#ffa94d",
  },
});
