import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default typescript.config(
  {ignores: ['build', 'dist', 'js/runtime/generated']},
  js.configs.recommended,
  {
    languageOptions: {globals: {...globals.node, ...globals.browser}},
    rules: {eqeqeq: 'error', 'prefer-const': 'error', 'no-var': 'error'},
  },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: {parserOptions: {projectService: true}},
  },
);
