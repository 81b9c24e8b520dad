// Light or dark. Choosing what the system has goes back to following the system.

const key = "cairn-theme";
const root = document.documentElement;
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

root.style.colorScheme = localStorage.getItem(key) ?? "";

export const toggleTheme = () => {
  const theme = (root.style.colorScheme || system()) === "dark" ? "light" : "dark";
  if (theme === system()) localStorage.removeItem(key);
  else localStorage.setItem(key, theme);
  root.style.colorScheme = localStorage.getItem(key) ?? "";
};
